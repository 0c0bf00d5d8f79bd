"""Which frames the survey detects in."""

import cv2
import numpy as np

from salstream.effects.framing.planner import SAMPLE_EVERY_S, Sampler
from salstream.scaling import shrink_quickly, size_of

_BUSY_EVERY_S = 0.029  # up to 30 frames a second
_SETTLING = 8  # detections that a shot begins with at the full rate
_CALM_PICTURE, _CALM_SUBJECT = 1, 1.5  # the most change, where a shift by a thumbnail pixel is 1


class Pace:
    """Up to 30 detections a second, and half as many while little changes between them.

    The detector misreads a long step of the camera or of the subject, and loses nothing by a short
    one. A small subject hardly changes the picture as a whole, so it is measured apart.
    """

    def __init__(self) -> None:
        self._sampler = Sampler(_BUSY_EVERY_S)
        self._before: np.ndarray | None = None
        self._detections = 0

    def wants(self, time_s: float, cut: bool) -> bool:
        if cut:
            self._detections = 0
        return self._sampler.wants(time_s, cut)

    def saw(self, rgb: np.ndarray, saliency: np.ndarray) -> None:
        """The small copy of a wanted frame, and its map."""
        width, height = size_of(rgb)
        now = shrink_quickly(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (width // 4, height // 4))
        before, self._before = self._before, now
        self._detections += 1
        calm = (
            before is not None and self._detections > _SETTLING and _is_calm(before, now, saliency)
        )
        self._sampler.every_s = SAMPLE_EVERY_S if calm else _BUSY_EVERY_S


def _is_calm(before: np.ndarray, now: np.ndarray, saliency: np.ndarray) -> bool:
    """Change is set against detail, or any dark or hazy scene would pass for a calm one."""
    change = cv2.absdiff(now, before)[1:, 1:]
    detail = cv2.absdiff(now[1:, 1:], now[:-1, :-1])
    subject = (cv2.resize(saliency, size_of(change)) > 0.5).view(np.uint8)
    return all(
        cv2.mean(change, part)[0] <= most * cv2.mean(detail, part)[0]
        for part, most in ((None, _CALM_PICTURE), (subject, _CALM_SUBJECT))
    )
