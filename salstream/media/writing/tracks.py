"""One sound or subtitle track on its way from a source to an output: copied or converted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.format import Flags
from av.stream import Stream
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle, SubtitleSet
from numpy.typing import NDArray

from salstream.media.reading.demux import Packet, exact, timestamp

_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 7: "6.1", 8: "7.1"}
_BITS_A_SECOND_A_CHANNEL = 96_000
# Converted sound is padded or trimmed at a jump in its timestamps, or after a drift that lasts.
# Those of Vorbis swing by 20 ms with its block size, and following them would crackle.
_JUMP_S, _DRIFT_S, _DRIFT_LASTS_S = 0.05, 0.015, 2
_MAX_SILENCE_S = 60
_MAX_STACKED_CUES = 8
_MILLISECOND = Fraction(1, 1000)


@dataclass(frozen=True)
class Window:
    """The part of a source that an output covers."""

    zero_s: Fraction  # the source's timestamp at the output's beginning
    length_s: float
    lead_s: float  # copied sound may begin this early, for the decoder to settle

    def place(self, packet: Packet) -> tuple[Fraction, Fraction] | None:
        """When a packet starts and ends in the output."""
        pts = timestamp(packet)
        if pts is None:
            return None
        tick = exact(packet.time_base)
        start_s = pts * tick - self.zero_s
        return start_s, start_s + (packet.duration or 0) * tick


class Track(ABC):
    stream: Stream  # in the output

    @abstractmethod
    def carry(self, packet: Packet) -> Iterator[Packet]:
        """The output's packets for one of the source's."""

    def flush(self) -> Iterator[Packet]:
        yield from ()


class CopiedSound(Track):
    def __init__(self, source: AudioStream, output: OutputContainer, window: Window) -> None:
        self.stream = output.add_stream_from_template(source, opaque=True)
        # AVI counts time in whole packets, which is too coarse to shift by.
        self._ticks_per_tick = math.ceil(exact(source.time_base) / _MILLISECOND)
        self._window, self._tick = window, exact(source.time_base) / self._ticks_per_tick
        self.stream.time_base = self._tick
        self._shift = round(window.zero_s / self._tick)
        self._last: int | None = None
        strict = not output.format.flags & Flags.ts_nonstrict.value
        self._least_step = strict * math.ceil(1 / (source.cctx.sample_rate * self._tick))

    def carry(self, packet: Packet) -> Iterator[Packet]:
        pts = timestamp(packet)
        if pts is None:
            return
        pts = pts * self._ticks_per_tick - self._shift
        packet.time_base, packet.duration = (
            self._tick,
            (packet.duration or 0) * self._ticks_per_tick,
        )
        start_s = pts * self._tick
        begun = start_s >= -self._window.lead_s
        if self._window.lead_s:  # a long packet, as of PCM, may reach into the output
            begun = begun or pts + packet.duration > 0
        if not begun or start_s >= self._window.length_s:
            return
        if self._last is not None:
            pts = max(pts, self._last + self._least_step)  # muxers refuse a time that falls
            packet.duration = packet.duration or pts - self._last  # or MP4 hides the last packet
        packet.pts = packet.dts = self._last = pts
        packet.stream = self.stream
        yield packet


class ConvertedSound(Track):
    def __init__(
        self, source: AudioStream, output: OutputContainer, window: Window, encoder: str
    ) -> None:
        self._source, self._window = source, window
        wanted = source.cctx.sample_rate
        rates = av.Codec(encoder, "w").audio_rates or [wanted]
        self._rate = min((rate for rate in rates if rate >= wanted), default=max(rates))
        channels = source.cctx.layout.nb_channels
        self._layout = _LAYOUTS.get(channels, "stereo")
        stream = output.add_stream(encoder, self._rate, layout=self._layout)
        assert isinstance(stream, AudioStream)
        self._channels = stream.cctx.layout.nb_channels
        stream.cctx.bit_rate = min(_BITS_A_SECOND_A_CHANNEL, 3 * self._rate) * self._channels
        stream.cctx.time_base = Fraction(1, self._rate)
        self.stream = self._encoder = stream
        self._resampler = av.AudioResampler()
        self._form: tuple[str, str, int] | None = None
        self._written = self._last_in_step = self._last_closed = 0  # samples

    def carry(self, packet: Packet) -> Iterator[Packet]:
        place = self._window.place(packet)
        if place and not -1 < place[1] < self._window.length_s + 1:
            return
        for frame in self._source.cctx.decode(packet):
            due = self._written
            if frame.pts is not None:
                seconds = frame.pts * exact(self._source.time_base) - self._window.zero_s
                due = round(seconds * self._rate)
            samples = self._resampled(frame)
            gap = due - self._written
            if gap > _MAX_SILENCE_S * self._rate:
                self._written = due
            elif self._must_close(gap):
                samples = samples[:, max(0, -gap) :]
                for done in range(0, gap, self._rate):
                    silence = np.zeros((self._channels, min(self._rate, gap - done)), np.float32)
                    yield from self._encode(silence)
            yield from self._encode(samples)

    def flush(self) -> Iterator[Packet]:
        yield from self._encoder.encode(None)

    def _must_close(self, gap: int) -> bool:
        gap_s, lasted_s = abs(gap) / self._rate, (self._written - self._last_in_step) / self._rate
        lasting = gap_s > _DRIFT_S and lasted_s > _DRIFT_LASTS_S
        # A trim goes on from frame to frame until something is left to write.
        must = self._written == self._last_closed or gap_s > _JUMP_S or lasting
        if must:
            self._last_closed = self._written
        if must or gap_s <= _DRIFT_S:
            self._last_in_step = self._written
        return must

    def _resampled(self, frame: av.AudioFrame) -> NDArray[np.float32]:
        form = frame.format.name, frame.layout.name, frame.sample_rate
        if form != self._form:  # broadcasts switch between stereo and surround
            self._form, self._resampler = form, av.AudioResampler("fltp", self._layout, self._rate)
        parts = [part.to_ndarray() for part in self._resampler.resample(frame)]
        return np.nan_to_num(np.hstack([np.empty((self._channels, 0), np.float32), *parts]))

    def _encode(self, samples: NDArray[np.float32]) -> Iterator[Packet]:
        room = min(samples.shape[1], self._window.length_s * self._rate - self._written)
        if room >= 1:
            samples = np.ascontiguousarray(samples[:, : math.floor(room)])
            frame = av.AudioFrame.from_ndarray(samples, "fltp", self._layout)
            frame.sample_rate, frame.time_base = self._rate, Fraction(1, self._rate)
            frame.pts = self._written
            self._written += frame.samples
            yield from self._encoder.encode(frame)


class Subtitles(Track):
    """Copied, or with an `encoder` converted. A cue is cut to the part within the output."""

    def __init__(
        self, source: SubtitleStream, output: OutputContainer, window: Window, encoder: str | None
    ) -> None:
        self._source, self._window = source, window
        self._encoder: SubtitleStream | None = None
        self._last_ms = -1
        if encoder is None:
            self.stream = output.add_stream_from_template(source, opaque=True)
            return
        stream = output.add_stream(encoder)
        assert isinstance(stream, SubtitleStream)
        source.cctx.open(strict=False)
        stream.cctx.subtitle_header = source.cctx.subtitle_header
        stream.cctx.time_base = stream.time_base = _MILLISECOND
        self.stream = self._encoder = stream

    def carry(self, packet: Packet) -> Iterator[Packet]:
        place = self._window.place(packet)
        if place is None or (place[0] < 0 and place[1] <= 0) or place[0] >= self._window.length_s:
            return
        start_ms = max(0, round(place[0] * 1000))
        end_ms = round(min(float(place[1]), self._window.length_s) * 1000)
        if self._encoder is None:
            yield self._timed(packet, start_ms, end_ms)
        elif cue := self._source.cctx.decode2(packet):
            yield from self._convert(cue, start_ms, end_ms)

    def _convert(self, cue: SubtitleSet, start_ms: int, end_ms: int) -> Iterator[Packet]:
        assert self._encoder is not None
        yield self._timed(self._encoder.cctx.encode_subtitle(cue), start_ms, end_ms)

    def _timed(self, packet: Packet, start_ms: int, end_ms: int) -> Packet:
        packet.stream, packet.time_base = self.stream, _MILLISECOND
        packet.pts = packet.dts = self._last_ms = max(start_ms, self._last_ms + 1)
        packet.duration = max(0, end_ms - self._last_ms)
        return packet


class StackedSubtitles(Subtitles):
    """For MP4, which shows one cue at a time: cues that overlap become lines of one."""

    def __init__(
        self, source: SubtitleStream, output: OutputContainer, window: Window, encoder: str
    ) -> None:
        super().__init__(source, output, window, encoder)
        self._showing: list[tuple[int, bytes]] = []  # end, and ASS event
        self._now_ms = 0

    def _convert(self, cue: SubtitleSet, start_ms: int, end_ms: int) -> Iterator[Packet]:
        yield from self._show_until(start_ms)
        self._now_ms = max(self._now_ms, start_ms)
        self._showing += [(end_ms, each.ass) for each in cue if isinstance(each, AssSubtitle)]
        del self._showing[:-_MAX_STACKED_CUES]

    def flush(self) -> Iterator[Packet]:
        return self._show_until(math.inf)

    def _show_until(self, until_ms: float) -> Iterator[Packet]:
        while self._now_ms < until_ms:
            self._showing = [each for each in self._showing if each[0] > self._now_ms]
            if not self._showing:
                return
            start_ms, self._now_ms = self._now_ms, int(min(until_ms, min(self._showing)[0]))
            first, *others = (event for _, event in self._showing)
            text = rb"\N".join([first, *(event.split(b",", 8)[-1] for event in others)])
            yield from super()._convert(SubtitleSet.create(text, 0, 0), start_ms, self._now_ms)
