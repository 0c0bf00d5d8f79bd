"""Flicker: how much a map changes beyond what the picture's own motion explains."""

import cv2
import numpy as np

from salstream.saliency.flow import Flow
from salstream.scaling import Size, resize, size_of

_LONG_SIDE = 432


def flicker_size(size: Size) -> Size:
    scale = min(1.0, _LONG_SIDE / max(size))
    return max(32, round(size[0] * scale)), max(32, round(size[1] * scale))


class Flicker:
    """The mean absolute difference between each map and the last one, warped by optical flow.

    The flow is a finer one than the detector's own, so the detector does not mark its own work.
    """

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._last: tuple[np.ndarray, list[np.ndarray]] | None = None

    def update(self, rgb: np.ndarray, maps: list[np.ndarray]) -> list[float] | None:
        """One figure per map; None on the first frame. `rgb` has the size `flicker_size` gives."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        maps = [resize(each, size_of(grey)) for each in maps]
        last, self._last = self._last, (grey, maps)
        if last is None:
            return None
        flow = Flow(self._search.calc(grey, last[0], None), last[0], grey)  # type: ignore[call-overload]
        pairs = zip(last[1], maps, strict=True)
        return [cv2.norm(flow.carry(old), new, cv2.NORM_L1) / new.size for old, new in pairs]
