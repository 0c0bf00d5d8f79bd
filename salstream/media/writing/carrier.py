"""Everything of a source but its pictures, carried into an output.

The carrier reads the source through a demuxer of its own, keeping pace with the video being
written. So it shares nothing with the thread that decodes, holds one packet at a time, and any
number of outputs can be made from one source at once.
"""

import io
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction

import av
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.stream import Discard, Disposition, Stream
from av.subtitles.stream import SubtitleStream

from salstream.media.reading import demux
from salstream.media.reading.demux import Packet
from salstream.media.reading.timeline import INTERLEAVING_S
from salstream.media.reading.video_reader import VideoSource
from salstream.media.writing.encoders import Container
from salstream.media.writing.tags import kept_chapters, kept_tags
from salstream.media.writing.tracks import (
    ConvertedSound,
    CopiedSound,
    StackedSubtitles,
    Subtitles,
    Track,
    Window,
)
from salstream.plurals import counted

_LEAD_S = 0.1
_LONGEST_CUE_S = 30  # how far before a span to look for a subtitle that is still showing
_ADTS_FORM = 0xFDC0  # the profile, rate and channels in the first four bytes of a packet
_PACKETS_OF_A_FORM = 4  # fewer are damage
_CHAPTER_MUXERS = ("mp4", "mov", "matroska", "webm")
_NAMES = {
    "audio": "sound track",
    "subtitle": "subtitle track",
    "video": "other video track",
    "attachment": "attachment",
}


class Carrier:
    def __init__(self, source: VideoSource, keep_location: bool) -> None:
        self._source, self._keep_location = source, keep_location
        self._input = demux.open_container(source.path)
        self._tracks: dict[int, Track] = {}
        self._left_out: Counter[str] = Counter()
        self._waiting: Packet | None = None
        self.tags = kept_tags(self._input.metadata, keep_location)

    def attach(self, output: OutputContainer, container: Container, zero_s: Fraction) -> None:
        """Add tracks, tags and chapters to an output that has its video and begins at `zero_s`."""
        source, self._output = self._source, output
        # Only an edit list can hide sound from before a cut. Uncut, such sound is priming.
        lead_s = _LEAD_S if container.is_mov or not source.span.start_s else 0
        self._window = Window(source.origin_s + zero_s, source.span.end_s - zero_s, lead_s)
        video = self._input.streams[source.stream_index]
        output.metadata.update(self.tags)
        output.streams[0].metadata.update(kept_tags(video.metadata, self._keep_location))
        if zero_s:
            for tags in (output.metadata, output.streams[0].metadata):
                tags.pop("timecode", None)
        for stream in self._input.streams:
            if stream.index != source.stream_index:
                self._add(stream, container)
        window = self._window
        chapters = kept_chapters(self._input, window.zero_s, window.length_s, self._keep_location)
        if container.muxer in _CHAPTER_MUXERS:
            output.set_chapters(chapters)
        else:
            self._left_out["chapter"] += len(chapters)
        demux.seek(self._input, video, float(window.zero_s) - _LONGEST_CUE_S)
        if not demux.may_jump(self._input):  # if it may, every stream has a say in the timeline
            for stream in self._input.streams:
                if stream.index not in self._tracks:
                    stream.discard = Discard.all
        self._packets = iter(demux.Packets(self._input) if self._tracks else ())

    def _add(self, stream: Stream, container: Container) -> None:
        if stream.type == "attachment" and container.muxer == "matroska":
            self._output.add_stream_from_template(stream)
        elif track := self._track(stream, container):
            track.stream.metadata.update(kept_tags(stream.metadata, self._keep_location))
            track.stream.disposition = stream.disposition
            self._tracks[stream.index] = track
        elif stream.disposition & Disposition.attached_pic:
            self._left_out["cover picture"] += 1
        elif not self._is_rebuilt(stream, container):
            self._left_out[_NAMES.get(stream.type, "data track")] += 1

    def _is_rebuilt(self, stream: Stream, container: Container) -> bool:
        """QuickTime keeps chapters and the time code in tracks, which its muxer makes anew."""
        if stream.type != "data" or demux.family(self._input) != "mov":
            return False
        if "timecode" in stream.metadata:
            return container.is_mov and "timecode" in self._output.streams[0].metadata
        return stream.name == "bin_data" and 0 < len(self._input.chapters()) == stream.frames

    def _track(self, stream: Stream, container: Container) -> Track | None:
        if stream.codec_context is None or not stream.time_base:
            return None
        codec = stream.codec_context.codec
        if isinstance(stream, AudioStream) and container.audio_encoder:
            if stream.cctx.sample_rate <= 0 or not stream.cctx.layout.nb_channels:
                return None
            playable = container.audio is None or codec.canonical_name in container.audio
            if playable and _accepts(container, stream) and self._fits_header(stream, container):
                return CopiedSound(stream, self._output, self._window)
            return ConvertedSound(stream, self._output, self._window, container.audio_encoder)
        if isinstance(stream, SubtitleStream) and container.subtitle_encoder:
            native = not container.is_mov or codec.canonical_name == "mov_text"
            if native and _accepts(container, stream):
                return Subtitles(stream, self._output, self._window, None)
            if codec.text_sub:
                with suppress(av.FFmpegError):
                    stream.cctx.open(strict=False)
                    kind = StackedSubtitles if container.is_mov else Subtitles
                    return kind(stream, self._output, self._window, container.subtitle_encoder)
        return None

    def _fits_header(self, stream: AudioStream, container: Container) -> bool:
        """Broadcast AAC can change its rate or channels. Other containers state them only once."""
        if stream.cctx.name != "aac" or stream.cctx.extradata or container.muxer == "mpegts":
            return True
        forms: Counter[int] = Counter()
        with demux.open_container(self._source.path) as again:
            for other in again.streams:
                other.discard = Discard.default if other.index == stream.index else Discard.all
            for packet in demux.Packets(again):
                place = self._window.place(packet)
                if place and place[0] > self._window.length_s + INTERLEAVING_S:
                    break
                if packet.stream_index == stream.index:
                    forms[int.from_bytes(bytes(packet)[:4]) & _ADTS_FORM] += 1
        return sum(count >= _PACKETS_OF_A_FORM for count in forms.values()) < 2

    def advance(self, until_s: float) -> None:
        """Write all that starts before a time of the output."""
        until_s = min(until_s, self._window.length_s + INTERLEAVING_S)
        while (packet := self._waiting or next(self._packets, None)) is not None:
            place = self._window.place(packet)
            if place and place[0] > until_s:
                self._waiting = packet
                return
            self._waiting = None
            if track := self._tracks.get(packet.stream_index):
                self._write(track.carry(packet))

    def finish(self, note: Callable[[str], None]) -> None:
        self.advance(float("inf"))
        for track in self._tracks.values():
            self._write(track.flush())
        if left_out := [counted(n, name) for name, n in self._left_out.items() if n]:
            note(f"not kept: {', '.join(left_out)}")

    def _write(self, packets: Iterable[Packet]) -> None:
        try:
            for packet in packets:
                self._output.mux_one(packet)
        except av.FFmpegError as error:
            if isinstance(error, OSError) and not isinstance(error, PermissionError):
                raise  # the disk; decoders use the code of "not permitted" for any failure
            self._left_out["damaged sound or subtitle packet"] += 1

    def close(self) -> None:
        self._input.close()


def _accepts(container: Container, stream: Stream) -> bool:
    """Ask the muxer: some refuse a codec only at certain rates or with certain channels."""
    trial = av.open(io.BytesIO(), "w", format=container.muxer)
    try:
        trial.add_stream_from_template(stream, opaque=True)
        trial.start_encoding()
    except ValueError, av.FFmpegError:
        return False
    finally:
        with suppress(av.FFmpegError):
            trial.close()
    return True
