"""Detection whose settings can change while frames flow."""

import math
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

from salstream.media.frame import Frame
from salstream.pipeline.analysis import Analyser, SalientFrame, ready_detector
from salstream.pipeline.reports import OnProgress
from salstream.pipeline.timings import Meter
from salstream.saliency.detector import Detector
from salstream.settings.detection import Detection
from salstream.settings.views import View

_BREAK_S = 0.5
_BREAK_FRAMES = 4  # so that a slow source is not one long break


class Breaks:
    """Tells when a pause, a stall or a reconnection has left the detector's memory out of date."""

    def __init__(self) -> None:
        self._last_s, self._gap_s = -math.inf, math.inf

    def before(self, frame: Frame) -> bool:
        gap_s = frame.time - self._last_s
        broken = gap_s > max(_BREAK_S, _BREAK_FRAMES * self._gap_s)
        self._last_s, self._gap_s = frame.time, gap_s
        return broken


@dataclass(frozen=True)
class Plan:
    """What a detector is built from."""

    detection: Detection
    for_blur: bool

    @classmethod
    def of(cls, detection: Detection, view: View) -> Plan:
        if view == "blur" and detection.seeds == "motion":
            detection = replace(detection, seeds="learned")  # boundary seeds would unblur far more
        if view == "stages":
            detection = replace(detection, refine=True)
        return cls(detection, view == "blur")

    def detector(self, progress: OnProgress) -> Detector:
        view: View = "blur" if self.for_blur else "heatmap"
        return ready_detector(self.detection, view, progress=progress)


class Seen(NamedTuple):
    """`may_unblur` travels with the frame, because the view can change while it is on its way."""

    found: SalientFrame
    may_unblur: bool


class LiveDetection:
    """A step for `FrameLoop`. A new detector is made ready on the side, so frames keep coming."""

    def __init__(self, plan: Plan, meter: Meter, progress: OnProgress) -> None:
        self._meter = meter
        self._current = plan, Analyser(plan.detector(progress), meter)
        self._last_used: Analyser | None = None
        self._breaks = Breaks()
        self._workshop = ThreadPoolExecutor(1, "salstream-compile")
        self._wanted = plan
        self._coming: Future[Detector] | None = None
        self.compiling = False

    @property
    def plan(self) -> Plan:
        return self._current[0]

    def __call__(self, frame: Frame) -> Seen:
        plan, analyser = self._current
        first = self._breaks.before(frame) or analyser is not self._last_used
        if first:
            analyser.detector.reset()
        self._last_used = analyser
        return Seen(analyser(frame), plan.for_blur and not first)

    def steer(self, plan: Plan) -> None:
        """Call it often, from one thread. The detector for `plan` takes over when it is ready."""
        if self._coming is not None and self._coming.done():
            detector, self._coming, self.compiling = self._coming.result(), None, False
            if self._wanted == plan:
                self._current = plan, Analyser(detector, self._meter)
        if self._coming is None and plan != self.plan:
            self._wanted = plan
            self._coming = self._workshop.submit(plan.detector, self._note_compiling)

    def close(self) -> None:
        self._workshop.shutdown()

    def _note_compiling(self, _: object) -> None:
        self.compiling = True
