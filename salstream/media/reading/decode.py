"""One pass of a decoder over a video stream, carrying on past damage."""

import struct
from collections.abc import Iterator
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Any

import av
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from salstream.media.reading.damage import Gaps, Losses
from salstream.media.reading.demux import (
    MAX_VIDEO_PIXELS,
    Packet,
    Packets,
    exact,
    family,
    seek,
    timestamp,
)

_MAX_HELD_BYTES = 32 << 20
_REORDERING_S = 0.5  # how much later than it is decoded a frame may be shown
_ALPHA_DECODERS: dict[str, str] = {"vp8": "libvpx", "vp9": "libvpx-vp9"}


class Decoding:
    """Frames in display order. What happens before `from_s` is not counted as damage."""

    def __init__(
        self,
        path: Path,
        stream: VideoStream,
        origin_s: Fraction,
        from_s: float = 0.0,
        threads: int = 0,
        stop: Event | None = None,
        rough: bool = False,
    ) -> None:
        self.losses = Losses()
        self.reached_end = False
        assert isinstance(stream.container, InputContainer)
        self._path, self._container, self.stream = path, stream.container, stream
        self._origin_s, self._from_s = float(origin_s), from_s
        self._tick_s = float(exact(stream.time_base))
        self._decoder = _decoder(stream, threads, rough)
        self._stop = stop or Event()
        # Edges that the container, and not the codec, tells players to hide.
        edges = stream.cctx.coded_side_data.get("frame_cropping", bytes(16))
        self._edges: tuple[int, ...] = struct.unpack_from("<4I", edges)
        self._now_s = 0.0
        self._settled = False  # False while a stream that starts between keyframes finds its feet

    def frames(self, lead_s: float = 0.0) -> Iterator[av.VideoFrame]:
        """From the last keyframe that is at least `lead_s` ahead of `from_s`."""
        packets = self._video_packets()
        if (skip_s := self._from_s - lead_s) > 0:
            seek(self._container, self.stream, skip_s + self._origin_s)
            packets = self._from_keyframe(packets, skip_s)
        for index, packet in enumerate(takewhile(lambda _: not self._stop.is_set(), packets)):
            if index == 0 and packet.is_keyframe and not self._from_s:
                self._settled = family(self._container) in ("mov", "matroska", "avi")
            yield from self._decode(packet)
        yield from self._decode(None)
        self.reached_end = True

    def _decode(self, packet: Packet | None) -> Iterator[av.VideoFrame]:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self.losses.undecodable += self._counts()
            return
        for frame in frames:
            if frame.best_effort_timestamp is not None:
                self._now_s = self._seconds(frame.best_effort_timestamp)
            if frame.is_corrupt or frame.decode_error_flags:
                self.losses.blemished += self._counts()
            else:
                self._settled = True
            top, bottom, left, right = self._edges
            if any(self._edges) and top + bottom < frame.height and left + right < frame.width:
                frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = self._edges
                frame.apply_cropping(unaligned=True)
            yield frame

    def _counts(self) -> bool:
        counts = self._settled and (not self._from_s or self._now_s >= self._from_s)
        if counts:
            self.losses.seen_at(self._now_s)
        return counts

    def _seconds(self, pts: int) -> float:
        return pts * self._tick_s - self._origin_s

    def _video_packets(self) -> Iterator[Packet]:
        packets = Packets(self._container)
        gaps = Gaps(self._path, packets)
        for packet in takewhile(lambda _: not self._stop.is_set(), packets):
            if gaps.found_at(packet) and self._counts():
                gaps.count()
            self.losses.gaps = gaps.counted
            if packet.stream_index == self.stream.index:
                yield packet
        if gaps.found_at_end():
            self.losses.gaps += self._counts()

    def _from_keyframe(self, packets: Iterator[Packet], skip_s: float) -> Iterator[Packet]:
        """Leave out, undecoded, all that comes before the last keyframe ahead of `skip_s`."""
        held: list[Packet] = []
        held_bytes = 0
        for packet in packets:
            time = timestamp(packet)
            margin_s = _REORDERING_S if packet.pts is None else 0
            arrived = time is None or self._seconds(time) + margin_s > skip_s
            if packet.is_keyframe and not arrived:
                held, held_bytes = [], 0
            held.append(packet)
            held_bytes += packet.size
            if arrived or held_bytes > _MAX_HELD_BYTES:
                break
        held.reverse()
        while held:
            yield held.pop()
        yield from packets


def _decoder(stream: VideoStream, threads: int, rough: bool) -> VideoCodecContext:
    decoder = stream.cctx
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if tags.get("alpha_mode") == "1" and decoder.name in _ALPHA_DECODERS:
        # FFmpeg's own VP8 and VP9 decoders ignore the alpha that WebM carries.
        decoder = av.Codec(_ALPHA_DECODERS[decoder.name], "r").create("video")
    options: dict[str, Any] = {"max_pixels": str(MAX_VIDEO_PIXELS)}
    # Deblocking is a quarter of the work, and hardly shows once an HD picture is scaled down.
    if rough and decoder.name in ("h264", "hevc") and min(decoder.width, decoder.height) >= 720:
        options["skip_loop_filter"] = "all"
    decoder.options = options
    decoder.thread_type = "AUTO"
    decoder.thread_count = threads
    return decoder
