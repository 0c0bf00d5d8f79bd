"""The loop's detection step: a frame in, the frame with its saliency out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import numpy as np
from numba.core import event
from numpy.typing import NDArray

from salstream.effects.paint import warm_up_paint
from salstream.media.frame import Frame
from salstream.pipeline.reports import OnProgress, Progress, ignore_progress
from salstream.pipeline.timings import Meter
from salstream.saliency.detector import Detector
from salstream.saliency.result import Saliency
from salstream.settings.detection import Detection
from salstream.settings.views import View

_warmed_up: set[tuple[Detection, bool, bool]] = set()


@dataclass(frozen=True, eq=False)
class SalientFrame:
    """A frame and what was found in it. It stays valid after later frames."""

    frame: Frame
    saliency: Saliency
    small_rgb: NDArray[np.uint8]  # the copy that was analysed

    @property
    def time(self) -> float:
        """Seconds from the beginning of the source."""
        return self.frame.time

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """(H, W, 3), as a player shows it. It is converted only when asked for."""
        return self.frame.rgb


class Analyser:
    """A step for `FrameLoop`. Assign another `detector` at any time: the next frame uses it.

    `priors` gives one map for each frame, for GWB to refine.
    """

    def __init__(
        self, detector: Detector, meter: Meter, priors: Iterator[np.ndarray] | None = None
    ) -> None:
        self.detector = detector
        self._meter, self._priors = meter, priors

    def __call__(self, frame: Frame) -> SalientFrame:
        detector = self.detector
        with self._meter.stage("scale"):
            small_rgb = frame.small_rgb(*detector.analysis_size(*frame.size))
        prior = None if self._priors is None else next(self._priors)
        saliency = detector.process(small_rgb, size=frame.size, prior=prior)
        self._meter.add_stages(saliency.timings)
        if saliency.reused is not None:
            self._meter.add_reused(saliency.reused)
        return SalientFrame(frame, saliency, small_rgb)


class _CompileNotice(event.Listener):
    def __init__(self, progress: OnProgress) -> None:
        self._progress = progress

    def on_start(self, _: event.Event) -> None:
        self._progress(Progress("Compiling kernels, on first use only"))

    def on_end(self, _: event.Event) -> None:
        pass


def ready_detector(
    detection: Detection,
    view: View | None = None,
    *,
    still: bool = False,
    progress: OnProgress = ignore_progress,
) -> Detector:
    """A detector suited to `view`, with its kernels and the views' loaded.

    They compile here, on the caller's thread, so that Ctrl-C is heard and no frame waits for them.
    """
    appearance_only = view == "blur"  # or a television in the background would be sent out sharp
    detector = Detector(**asdict(detection), still=still, appearance_only=appearance_only)
    with event.install_listener("numba:compile", _CompileNotice(progress)):
        if (detection, still, appearance_only) not in _warmed_up:
            detector.warm_up()
            _warmed_up.add((detection, still, appearance_only))
        if view is not None:
            warm_up_paint()
    return detector
