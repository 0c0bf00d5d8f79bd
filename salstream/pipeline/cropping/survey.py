"""The first pass over a file: cuts in every frame, maps of some, and a plan for each framing."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from salstream.effects.framing.plan import CropPlan
from salstream.effects.framing.planner import Planner, Sampler
from salstream.media.colour import RGB
from salstream.media.frame import Frame
from salstream.media.picture import Stamp
from salstream.media.planes import depth_bits, planes_of
from salstream.media.reading.source import Source
from salstream.pipeline.analysis import Analyser, ready_detector
from salstream.pipeline.cropping.pace import Pace
from salstream.pipeline.jobs import file_pass
from salstream.pipeline.reports import OnProgress
from salstream.pipeline.timings import Meter
from salstream.saliency.bars import Bars
from salstream.saliency.cuts import CutDetector
from salstream.saliency.detector import Detector
from salstream.saliency.result import Saliency
from salstream.settings.detection import Detection
from salstream.settings.framing import Framing


@dataclass(frozen=True)
class _Seen:
    stamp: Stamp
    cut: bool
    saliency: Saliency | None


class _Watcher:
    """A step for the frame loop. The detector may skip frames, so cuts are looked for apart."""

    def __init__(self, detector: Detector, source: Source, meter: Meter) -> None:
        self._analyser, self._meter = Analyser(detector, meter), meter
        self._bars, self._cuts = Bars(), CutDetector()
        self._pace, self._planned = Pace(), Sampler()
        self._size = detector.analysis_size(*source.info.size)

    def __call__(self, frame: Frame) -> _Seen:
        with self._meter.stage("cuts"):
            cut = not frame.still and self._is_cut(_small_grey(frame, self._size))
        if not self._pace.wants(frame.time, cut):
            return _Seen(frame.stamp, cut, None)
        analysed = self._analyser(frame)
        saliency = analysed.saliency
        self._pace.saw(analysed.small_rgb, saliency.small)
        return _Seen(frame.stamp, cut, saliency if self._planned.wants(frame.time, cut) else None)

    def _is_cut(self, grey: np.ndarray) -> bool:
        return self._cuts.is_cut(grey, self._bars.content(grey))


def _small_grey(frame: Frame, size: tuple[int, int]) -> np.ndarray:
    """Luma, sampled and not averaged: a tenth of the cost, and the cut detector averages it."""
    colour = frame.colour
    plain = frame.av.format.name.startswith("yuv") and frame.av.format.is_planar
    if not plain or colour.matrix == RGB or frame.av.format.is_big_endian:
        return cv2.cvtColor(frame.small_rgb(*size), cv2.COLOR_RGB2GRAY)
    stored_size = frame.orientation.size(*size)
    luma = cv2.resize(planes_of(frame.av)[0], stored_size, interpolation=cv2.INTER_NEAREST)
    gain, black = (1, 0) if colour.full_range else (255 / 219, 16)
    grey = cv2.convertScaleAbs(luma, None, gain / (1 << depth_bits(frame.av) - 8), -black * gain)
    return frame.orientation.apply(grey)


def survey(
    source: Source,
    framings: Sequence[Framing],
    detection: Detection,
    meter: Meter,
    progress: OnProgress,
) -> tuple[list[CropPlan], Sequence[float]]:
    """A plan for each framing, all from one analysis, and the time of every frame."""
    still = source.info.still
    planners = [Planner(source.info.size, framing, still=still) for framing in framings]
    watcher = _Watcher(ready_detector(detection, still=still, progress=progress), source, meter)
    times_s, end_s = array("d"), 0.0
    with file_pass(
        source, watcher, meter=meter, phase="Analysing", progress=progress, rough=True
    ) as frames:
        for seen in frames:
            stamp, found = seen.stamp, seen.saliency
            times_s.append(stamp.seconds)
            end_s = stamp.seconds + float(stamp.duration * stamp.time_base)
            small, content = (None, None) if found is None else (found.small, found.content)
            for planner in planners:
                planner.add(stamp.seconds, small, cut=seen.cut, content=content)
    return [planner.finish(end_s) for planner in planners], times_s
