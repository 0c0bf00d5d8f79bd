"""Packets from a local file, on one unbroken timeline."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from salstream.errors import InputError

MAX_VIDEO_PIXELS = 8192 * 8192
MAX_VIDEO_SIDE = 16_384

type Packet = av.Packet[Any]

# PyAV's default makes up display times, which come out jumbled for reordered frames in AVI.
_NO_GUESSING = {"fflags": "-genpts"}
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would render these as video
_INDEXED_FORMATS = ("mov", "matroska")
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_SEEK_MARGIN_S = 1  # indexes go by decoding time, which runs ahead of display time
_JUMP_BACK_S, _JUMP_AHEAD_S = 0.5, 10
_MAX_FAILED_READS = 100


def unreadable(path: Path) -> InputError:
    return InputError(f"{path} is not a video or an image, or is too damaged to read")


def open_container(path: Path) -> InputContainer:
    _refuse_endless_playlist(path)
    options = {"protocol_whitelist": "file", "max_pixels": str(MAX_VIDEO_PIXELS)}
    try:
        container = av.open(path, "r", options=options, container_options=_NO_GUESSING)
    except av.FFmpegError:
        raise unreadable(path) from None
    if container.format.name in _TEXT_FORMATS:
        container.close()
        raise unreadable(path)
    return container


def _refuse_endless_playlist(path: Path) -> None:
    """FFmpeg would start near its end, and then wait for more where Ctrl-C cannot reach."""
    with path.open("rb") as file:
        if file.read(7) == b"#EXTM3U" and not any(b"#EXT-X-ENDLIST" in line for line in file):
            raise InputError(f"{path} is a playlist with no end: give a finished one, or a video")


def family(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def timestamp(packet: Packet) -> int | None:
    return packet.dts if packet.pts is None else packet.pts


def may_jump(container: InputContainer) -> bool:
    return bool(container.format.flags & Flags.ts_discont.value)


def exact(rational: av.AVRational) -> Fraction:
    """Zero if unset."""
    return (
        Fraction(rational.numerator, rational.denominator) if rational.denominator else Fraction()
    )


def main_video(container: InputContainer) -> VideoStream | None:
    """The footage: never cover art, and a track of stills only if there is nothing else."""

    def rank(stream: VideoStream) -> tuple[bool, bool, bool, bool, int]:
        stills = stream.frames == 1 or bool(stream.disposition & Disposition.still_image)
        slides = 0 < exact(stream.average_rate) < 2
        default = bool(stream.disposition & Disposition.default)
        pixels = stream.cctx.width * stream.cctx.height if stream.cctx else 0
        return pixels > 0, not stills, not slides, default, pixels

    footage = [each for each in container.streams.video if not each.disposition & _NOT_FOOTAGE]
    return max(footage, key=rank, default=None)


def origin_s(container: InputContainer, video: VideoStream) -> Fraction:
    """The timestamp that a player shows as 0:00."""
    starts = [
        stream.start_time * exact(stream.time_base)
        for stream in (video, *container.streams.audio)
        if stream.start_time is not None
    ]
    origin = min(starts, default=Fraction())
    # Sound that starts just before zero is the encoder's priming, which is never heard.
    return Fraction() if -0.1 < origin < 0 <= starts[0] else origin


def seek(container: InputContainer, video: Stream, to_s: float) -> None:
    """Skip to a keyframe before a timestamp, where the format can do that reliably."""
    if family(container) in _INDEXED_FORMATS and to_s > _SEEK_MARGIN_S:
        try:
            container.seek(int((to_s - _SEEK_MARGIN_S) / exact(video.time_base)), stream=video)
        except av.FFmpegError:
            return  # reading on from where we are gets there too


class Packets:
    """Every packet that can be read, past any that cannot.

    Transport streams that were joined or cut restart their clock. The jumps are taken out here, so
    that two readers of one file see the same times.
    """

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        self.failed_reads = self.jumps = 0
        self._may_jump = may_jump(container)
        self._offset_s = Fraction()  # the latest correction, shared to keep streams in step
        self._tracks: dict[int, tuple[Fraction, Fraction]] = {}  # correction, and next time due

    def __iter__(self) -> Iterator[Packet]:
        failures = 0
        while failures < _MAX_FAILED_READS:
            try:
                for packet in self.container.demux():
                    if packet.size and packet.stream is not None:
                        failures = 0
                        if self._may_jump and packet.stream.type in ("video", "audio"):
                            self._join(packet, packet.stream)
                        yield packet
                return
            except av.FFmpegError:
                failures += 1
                self.failed_reads += 1

    def _join(self, packet: Packet, stream: Stream) -> None:
        if packet.dts is None:
            return
        tick = exact(stream.time_base)
        raw_s = packet.dts * tick
        offset_s, due_s = self._tracks.get(stream.index, (self._offset_s, raw_s + self._offset_s))
        if not -_JUMP_BACK_S < raw_s + offset_s - due_s < _JUMP_AHEAD_S:
            if not -_JUMP_BACK_S < raw_s + self._offset_s - due_s < _JUMP_AHEAD_S:
                self._offset_s = due_s - raw_s
                self.jumps += 1
            offset_s = self._offset_s
        self._tracks[stream.index] = offset_s, raw_s + offset_s + (packet.duration or 0) * tick
        if shift := round(offset_s / tick):
            packet.dts += shift
            if packet.pts is not None:
                packet.pts += shift
