"""Optical flow at half the analysed size, to carry maps from one frame to the next."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np


@dataclass(frozen=True)
class Flow:
    """Where each pixel of this frame was in the last one."""

    vectors: np.ndarray  # (h, w, 2) float32 offsets, in pixels of that size
    before: np.ndarray  # the two grey frames, (h, w) uint8
    after: np.ndarray

    def carry(self, image: np.ndarray) -> np.ndarray:
        """Move the last frame's (h, w) `image` to where things are now."""
        assert image.shape == self.after.shape
        how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        return cv2.remap(image, self.vectors, None, how, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def error(self) -> np.ndarray:
        """(h, w) uint8: the change in grey that the vectors leave unexplained."""
        return cv2.absdiff(self.carry(self.before), self.after)

    @cached_property
    def local_error(self) -> np.ndarray:
        """`error`, averaged over 5×5 pixels."""
        return cv2.blur(self.error, (5, 5))


class FlowEstimator:
    """Dense inverse search (Kroeger et al., 2016). `fine` costs three times as much."""

    def __init__(self, *, fine: bool) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0 if fine else 1)
        self._search.setPatchStride(5 if fine else 4)
        self._search.setGradientDescentIterations(8)
        self._before: np.ndarray | None = None

    def update(self, grey: np.ndarray) -> Flow | None:
        """None for the first frame."""
        before, self._before = self._before, grey
        if before is None:
            return None
        return Flow(self._search.calc(grey, before, None), before, grey)  # type: ignore[call-overload]
