"""`stream`: the frames of a source with their saliency, as an iterator."""

import warnings
from collections.abc import Generator
from typing import Unpack

from salstream.media.frame import Frame
from salstream.media.live.feed import Feed, log_notice
from salstream.media.live.sources import LiveSource, file_name, open_feed
from salstream.media.reading.files import open_source
from salstream.media.reading.source import Source
from salstream.pipeline.analysis import Analyser, SalientFrame, ready_detector
from salstream.pipeline.jobs import file_loop
from salstream.pipeline.live.detection import Breaks
from salstream.pipeline.loop import FrameLoop
from salstream.pipeline.timings import Meter
from salstream.saliency.detector import Detector
from salstream.settings.detection import Detection
from salstream.settings.encoding import Span
from salstream.settings.job import DetectionOptions
from salstream.settings.live import Capture


def stream(
    source: LiveSource,
    *,
    start: str | float | None = None,
    end: str | float | None = None,
    **options: Unpack[DetectionOptions],
) -> Generator[SalientFrame]:
    """Yield frames with their `.time`, `.rgb` and `.saliency`.

    A video or a still gives every frame. A camera (by index, name or path) or a URL gives the
    newest one each time, and is waited for if it is lost, with a line to the `salstream` logger.

    Decoding and detection run a few frames ahead, in threads that end when the iterator is
    finished, closed or dropped. A damaged file gives what can be decoded, and then a warning.
    """
    detection, span = Detection(**options), Span.parse(start, end)
    if name := file_name(source):
        file = open_source(name, span)
        return _file_frames(file, ready_detector(detection, still=file.info.still))
    feed = open_feed(source, Capture(span=span), log_notice)
    return _live_frames(feed, ready_detector(detection))


def _live_frames(feed: Feed, detector: Detector) -> Generator[SalientFrame]:
    meter, breaks = Meter(), Breaks()
    analyser = Analyser(detector, meter)

    def analyse(frame: Frame) -> SalientFrame:
        if breaks.before(frame):
            detector.reset()
        return analyser(frame)

    with FrameLoop(feed.start(), analyse, meter=meter, live=True, interrupt=feed.stop) as loop:
        yield from loop


def _file_frames(file: Source, detector: Detector) -> Generator[SalientFrame]:
    meter = Meter()
    with file_loop(file, Analyser(detector, meter), meter=meter) as loop:
        yield from loop
    if file.damage:
        warnings.warn(f"{file.path}: {'; '.join(file.damage)}", RuntimeWarning, stacklevel=2)
