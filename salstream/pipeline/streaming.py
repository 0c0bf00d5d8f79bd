"""`stream`: the frames of a source with their saliency, as an iterator."""

import warnings
from collections.abc import Generator
from typing import Unpack

from salstream.media.files import open_source
from salstream.media.source import Source
from salstream.pipeline.analysis import Analyser, SalientFrame, ready_detector
from salstream.pipeline.loop import FrameLoop
from salstream.pipeline.timings import Meter
from salstream.saliency.detector import Detector
from salstream.settings.detection import Detection
from salstream.settings.encoding import Span
from salstream.settings.job import DetectionOptions, PathName


def stream(
    source: PathName,
    *,
    start: str | float | None = None,
    end: str | float | None = None,
    **options: Unpack[DetectionOptions],
) -> Generator[SalientFrame, None, None]:
    """Yield each frame of a video or a still, with its `.time`, `.rgb` and `.saliency`.

    Decoding and detection run a few frames ahead, in threads that end when the iterator is
    finished, closed or dropped. A damaged file gives what can be decoded, and then a warning.
    """
    detection = Detection(**options)
    file = open_source(source, Span.parse(start, end))
    return _file_frames(file, ready_detector(detection, still=file.info.still))


def _file_frames(file: Source, detector: Detector) -> Generator[SalientFrame, None, None]:
    meter = Meter()
    with FrameLoop(file.frames(), Analyser(detector, meter), meter=meter) as loop:
        yield from loop
    if file.damage:
        warnings.warn(f"{file.path}: {'; '.join(file.damage)}", RuntimeWarning, stacklevel=2)
