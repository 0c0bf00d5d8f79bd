"""A video file as frames of one size and colour, at rising times."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from threading import Event

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from salstream.errors import InputError
from salstream.media.colour import Colour
from salstream.media.frame import Frame, alpha_of
from salstream.media.picture import Picture, Stamp
from salstream.media.planes import Orientation
from salstream.media.reading import demux
from salstream.media.reading.decode import Decoding
from salstream.media.reading.deinterlace import Stamped, deinterlace
from salstream.media.reading.demux import MAX_VIDEO_PIXELS, MAX_VIDEO_SIDE, exact
from salstream.media.reading.source import Info, Source
from salstream.media.reading.timeline import repair
from salstream.media.reading.truncation import is_cut_short
from salstream.settings.encoding import Span

# A span that starts longer than this before its first frame begins with the frame then on screen.
HOLD_S = 0.1

_MAX_RATE = 960
_MIN_TICKS_A_SECOND = 1000  # room to fit repaired frames between their neighbours
_PROBED_PACKETS = 48
_RECOVERY_S = 20  # with intra refresh, a "keyframe" gives a whole picture only some time later


class VideoSource(Source):
    def __init__(self, path: Path, span: Span, threads: int = 0) -> None:
        self.path, self.span, self.threads = path, span, threads
        self.damage = []
        with demux.open_container(path) as container:
            stream = self._footage(container)
            self.stream_index = stream.index
            self.origin_s = demux.origin_s(container, stream)
            tick = exact(stream.time_base)
            self._ticks_per_tick = math.ceil(tick * _MIN_TICKS_A_SECOND)
            self.time_base = tick / self._ticks_per_tick
            first = next(Decoding(self.path, stream, self.origin_s, threads=1).frames(), None)
            if first is None:
                raise demux.unreadable(path)
            self._zero = round(self.origin_s / self.time_base)
            self._edit_end = 0  # an edit list can end partway through the last frame
            if demux.family(container) == "mov" and stream.duration:
                end = (stream.start_time or 0) + stream.duration
                self._edit_end = end * self._ticks_per_tick - self._zero
            if demux.family(container) == "avi":
                # AVI stores no display times, and FFmpeg's guesses run late by the decoder's delay.
                late = (first.best_effort_timestamp or 0) - (stream.start_time or 0)
                self._zero += late * self._ticks_per_tick if first.key_frame and late <= 3 else 0
            self._check_size(first.width, first.height)
            self.side_data = {kind.name: bytes(data) for kind, data in first.side_data.items()}
            self._describe(container, stream, first)

    def _footage(self, container: InputContainer) -> VideoStream:
        stream = demux.main_video(container)
        if stream is None:
            raise InputError(f"{self.path} has no video")
        if stream.cctx is None or not stream.time_base:
            raise InputError(f"{self.path} has video in a format that cannot be decoded")
        self._check_size(stream.cctx.width, stream.cctx.height)
        return stream

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_VIDEO_PIXELS or max(width, height) > MAX_VIDEO_SIDE:
            raise InputError(
                f"{self.path} is {width}x{height}, past the limit for video: "
                f"{MAX_VIDEO_PIXELS // 10**6} megapixels, {MAX_VIDEO_SIDE} pixels a side"
            )

    def _describe(
        self, container: InputContainer, stream: VideoStream, first: av.VideoFrame
    ) -> None:
        self._colour, self._orientation = Colour.of(first), Orientation.of(first)
        self._stored_size = first.width, first.height
        aspect = exact(stream.sample_aspect_ratio) or exact(stream.cctx.sample_aspect_ratio)
        aspect = aspect if 1 / 8 <= aspect <= 8 else Fraction(1)
        self._pixel_aspect = 1 / aspect if self._orientation.transpose else aspect
        model = Frame(first, self._colour, Stamp(), self._orientation, self._pixel_aspect)
        # GIF, WebP and screen codecs always decode with alpha, whether or not they use it.
        alpha = alpha_of(first)
        declared = "yuva" in first.format.name and not stream.cctx.name.startswith("webp")
        has_alpha = alpha is not None and (declared or alpha.min() < 255)

        measured_rate = _measured_rate(self.path, stream.index)
        self._timed = measured_rate is not None
        self._can_skip = self._timed and not first.format.has_palette  # it is sent only once
        rate = _choose_rate(stream, measured_rate)
        whole_s = _duration_s(container, stream)
        duration_s = count = None
        if whole_s:
            duration_s = max(0.0, min(whole_s, self.span.end_s) - self.span.start_s)
            count = max(1, round(duration_s * rate))
        self.info = Info(
            model.size,
            still=False,
            rate=rate,
            duration_s=duration_s,
            frame_count=count,
            hdr=self._colour.hdr,
            alpha=bool(has_alpha),
            codec=stream.cctx.codec.canonical_name,
        )

    def frames(self, stop: Event | None = None, *, rough: bool = False) -> Generator[Frame]:
        self.damage = []
        with self._decoding(stop, rough) as (decoding, pictures):
            step = max(1, round(1 / (self.info.rate * self.time_base)))
            stamped = ((frame, self._ticks(frame)) for frame in pictures)
            timed = deinterlace(repair(stamped, step, round(1 / self.time_base)))
            stamp = None
            for decoded, stamp in self._in_span(timed, step):
                yield self._frame(decoded, stamp)
            if stop and stop.is_set():
                return
            if stamp is None:
                raise InputError(f"{self.path} has no frames {_in_words(self.span)}")
            if decoding.reached_end and is_cut_short(self.path, decoding.stream):
                decoding.losses.cut_short_s = stamp.seconds
            self.damage = decoding.losses.lines()

    @contextmanager
    def _decoding(
        self, stop: Event | None, rough: bool = False
    ) -> Iterator[tuple[Decoding, Iterator[av.VideoFrame]]]:
        """A decoder whose frames begin no later than the span, if the file has any that early."""
        from_s = self.span.start_s if self._can_skip else 0.0
        for lead_s in (0, _RECOVERY_S):
            with demux.open_container(self.path) as container:
                stream = container.streams[self.stream_index]
                assert isinstance(stream, VideoStream)
                decoding = Decoding(
                    self.path, stream, self.origin_s, from_s, self.threads, stop, rough
                )
                pictures = decoding.frames(lead_s)
                first = list(islice(pictures, 1))
                in_time = any((self._ticks(each) or 0) * self.time_base <= from_s for each in first)
                if in_time or lead_s or not from_s:
                    # Popped, or the first frame would stay in memory for the whole pass.
                    yield decoding, chain((first.pop() for _ in range(len(first))), pictures)
                    return

    def _ticks(self, frame: av.VideoFrame) -> int | None:
        pts = frame.best_effort_timestamp
        return None if pts is None else pts * self._ticks_per_tick - self._zero

    def _in_span(
        self, frames: Iterable[Stamped], step: int
    ) -> Iterator[tuple[av.VideoFrame, Stamp]]:
        """Each frame of the span, lasting until the next."""
        start = round(self.span.start_s / self.time_base) if self.span.start_s else -math.inf
        end = self.span.end_s / self.time_base - 0.5
        hold = HOLD_S / self.time_base
        held: av.VideoFrame | None = None
        since = 0
        for frame, time in frames:
            if held is not None and (since >= start or time - start > hold):
                since = int(max(since, start))
                yield held, Stamp(since, self.time_base, self._until(since, time, end, step))
            if time >= end:
                return
            held, since = frame, time
        if held is not None:
            until = since + (held.duration * self._ticks_per_tick or step)
            if not self._timed or until - since < step / 8:
                until = since + step
            if since < self._edit_end < until:
                until = self._edit_end
            if since >= start or until - start > hold:
                since = int(max(since, start))
                yield held, Stamp(since, self.time_base, self._until(since, until, end, step))

    @staticmethod
    def _until(since: int, until: int, end: float, step: int) -> int:
        """A frame's duration: a long one stops with the span."""
        return math.ceil(min(until - since, max(end - since, step)))

    def _frame(self, decoded: av.VideoFrame, stamp: Stamp) -> Frame:
        alpha = alpha_of(decoded) if self.info.alpha else None
        frame = Frame(decoded, Colour.of(decoded), stamp, alpha=alpha)
        if frame.picture_size != self._stored_size:
            if frame.colour.guessed and self._colour.guessed:
                frame = replace(frame, colour=replace(frame.colour, matrix=self._colour.matrix))
            fitted = _fit(frame.picture(), *self._stored_size)
            frame = replace(frame, av=fitted.av, alpha=fitted.alpha)
        return replace(frame, orientation=self._orientation, pixel_aspect=self._pixel_aspect)


def _fit(picture: Picture, width: int, height: int) -> Picture:
    """A picture whose size changed mid-stream, scaled back; between bars if its shape changed."""
    scale = min(width / picture.size[0], height / picture.size[1])
    inner_width, inner_height = (max(2, round(side * scale / 2) * 2) for side in picture.size)
    if (inner_width > 0.95 * width and inner_height > 0.95 * height) or min(width, height) < 8:
        return picture.converted(picture.layout, size=(width, height))
    inner_width, inner_height = min(inner_width, width & ~1), min(inner_height, height & ~1)
    inner = picture.converted(picture.layout, size=(inner_width, inner_height))
    x, y = (width - inner_width) // 4 * 2, (height - inner_height) // 4 * 2
    out = picture.blank(width, height)
    mask = np.zeros((height, width), np.uint8)
    mask[y : y + inner_height, x : x + inner_width] = 255 if inner.alpha is None else inner.alpha
    for plane, target, step in zip(inner.planes, out.planes, picture.steps, strict=True):
        target[y // step :, x // step :][: plane.shape[0], : plane.shape[1]] = plane
    return replace(
        replace(out, alpha=mask).flattened(0), alpha=None if inner.alpha is None else mask
    )


def _measured_rate(path: Path, index: int) -> Fraction | None:
    """By the first timestamps, if they advance."""
    with demux.open_container(path) as container:
        packets = (packet for packet in demux.Packets(container) if packet.stream_index == index)
        seen = [demux.timestamp(packet) for packet in islice(packets, _PROBED_PACKETS)]
        tick = exact(container.streams[index].time_base)
    times = sorted({pts for pts in seen if pts is not None})
    if len(times) < max(2, len(seen) // 4):
        return None
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    return 1 / (gaps[len(gaps) // 2] * tick)


def _choose_rate(stream: VideoStream, measured: Fraction | None) -> Fraction:
    average, nominal = exact(stream.average_rate), exact(stream.guessed_rate)
    if average and abs(nominal / average - 1) < 0.1:
        average = nominal
    counted = stream.frames > 1 and demux.family(stream.container) == "mov"  # type: ignore[arg-type]
    for rate in (average, nominal):
        if 0 < rate <= _MAX_RATE and (counted or not measured or 0.6 < rate / measured < 1.6):
            return rate.limit_denominator(1001) or rate
    if measured and measured <= _MAX_RATE:
        return max(measured.limit_denominator(1001), Fraction(1, 1001))
    return Info.rate


def _duration_s(container: InputContainer, stream: VideoStream) -> float | None:
    if stream.duration and stream.duration > 0:
        return float(stream.duration * exact(stream.time_base))
    return container.duration / av.time_base if (container.duration or 0) > 0 else None  # type: ignore[operator]


def _in_words(span: Span) -> str:
    if span.end_s == math.inf:
        return f"after {span.start_s:g} s" if span.start_s else "that can be decoded"
    return f"between {span.start_s:g} s and {span.end_s:g} s"
