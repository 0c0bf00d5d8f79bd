"""Seeds from a network's map, carried along the flow between its runs and guided by motion."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds
from salstream.saliency.flow import Flow
from salstream.saliency.seeds.movement import Movement
from salstream.saliency.seeds.network import LOGIT_LIMIT, Network
from salstream.saliency.seeds.schedule import (
    WHOLE_PIXELS,
    Run,
    Schedule,
    Window,
    whole,
    window_around,
)
from salstream.saliency.superpixels import CUE, Regions
from salstream.scaling import size_of

FOREGROUND_ABOVE = 0.8
BACKGROUND_BELOW = 0.3
STILL_PIXELS, CLOSER_PIXELS = 224 * 224, 256 * 256
FADE = 0.007  # the confidence lost per grey level that the flow leaves unexplained
LOYALTY = 0.2  # the subject so far counts as moving this much, so a waving hand keeps its body
MOTION_GAIN, STILLNESS_LOSS = 6.0, 2.0  # logits, for a network that takes no motion itself
_STEPS = 127 / LOGIT_LIMIT
_SIGMOID = np.rint(255 / (1 + np.exp((128 - np.arange(256)) / _STEPS))).astype(np.uint8)
_KEPT = np.maximum(1 - FADE * np.arange(256), 0.2).astype(f32)


class LearnedCue:
    """Its logits have the flow's size, which is half that of the picture."""

    def __init__(self, network: Network, *, still: bool, use_motion: bool) -> None:
        self._network, self._still = network, still
        self._movement = Movement() if use_motion else None
        self._schedule = Schedule()
        self._logits: np.ndarray = np.empty(0, f32)

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        if flow is None:
            logits = self._logits = self._first_look(rgb)
        else:
            logits = self._follow(rgb, flow)
        steps = cv2.convertScaleAbs(logits, alpha=_STEPS, beta=128)
        cv2.LUT(cv2.resize(steps, size_of(rgb)), _SIGMOID, out)

    def _first_look(self, rgb: np.ndarray) -> np.ndarray:
        if not self._still:
            return self._run(rgb, WHOLE_PIXELS)
        # No later frames even out the network's errors, so it looks again: closer, and in a mirror.
        logits = self._run(rgb, STILL_PIXELS)
        window = window_around(logits > 0) or whole(logits)
        second = self._run(_part(rgb, window)[:, ::-1], CLOSER_PIXELS)[:, ::-1]
        logits[window] = (logits[window] + second) / 2
        return logits

    def _run(self, rgb: np.ndarray, pixels: int, motion: np.ndarray | None = None) -> np.ndarray:
        half = rgb.shape[1] // 2, rgb.shape[0] // 2
        return cv2.resize(self._network.logits(rgb, pixels, motion), half)

    def _follow(self, rgb: np.ndarray, flow: Flow) -> np.ndarray:
        motion = self._movement.update(flow) if self._movement else None
        logits = self._logits = flow.carry(self._logits)
        logits *= cv2.LUT(flow.local_error, _KEPT)
        if run := self._schedule.next_run(logits, flow.error, motion):
            self._renew(run, rgb, motion)
        if motion is None or self._network.takes_motion:
            return logits
        lift = np.sqrt(motion)
        return np.maximum(logits + MOTION_GAIN * lift - STILLNESS_LOSS * lift.max(), -LOGIT_LIMIT)

    def _renew(self, run: Run, rgb: np.ndarray, motion: np.ndarray | None) -> None:
        carried = self._logits[run.window]
        if motion is not None:
            loyalty = LOYALTY * motion.max() * np.minimum(carried / 4, 1)
            motion = np.maximum(motion[run.window], loyalty)
        fresh = self._run(_part(rgb, run.window), run.pixels, motion)
        carried += run.renewal * (fresh - carried)

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds:
        cue = regions.means[CUE] / 255
        return Seeds((cue > FOREGROUND_ABOVE) & (regions.sizes > 0), cue < BACKGROUND_BELOW)


def _part(rgb: np.ndarray, window: Window) -> np.ndarray:
    rows, columns = window
    return rgb[2 * rows.start : 2 * rows.stop, 2 * columns.start : 2 * columns.stop]
