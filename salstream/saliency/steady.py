"""Steadies the map over time without trailing behind a moving subject."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.flow import Flow

KEEP = 0.7  # weight of the past where the picture has not changed
TOLERANCE = 24.0  # grey levels of change at which the past counts for nothing
_FLOOR = 1 / 512  # what rounds to zero in a byte is zero, so that a faded map ends up empty


class Steadier:
    """Blends each map with the last one, moved along the flow, wherever the pixels still agree."""

    def __init__(self) -> None:
        self._past: np.ndarray | None = None
        self._grey = np.empty(0, np.uint8)

    def update(self, saliency: np.ndarray, grey: np.ndarray, flow: Flow | None) -> np.ndarray:
        """`saliency` is (H, W) float32 and `grey` (H, W) uint8. Neither is changed."""
        assert saliency.shape == grey.shape
        if self._past is not None:
            if flow is None:
                past, change = self._past, cv2.absdiff(grey, self._grey)
            else:
                past, change = flow.carry(self._past), cv2.resize(flow.error, grey.shape[::-1])
            out = np.empty_like(saliency)
            _blend(
                saliency.ravel(),
                past.ravel(),
                change.ravel(),
                out.ravel(),
                f32(KEEP),
                f32(TOLERANCE),
            )
            saliency = out
        self._past, self._grey = saliency, grey
        return saliency


@kernel
def _blend(
    new: np.ndarray, past: np.ndarray, change: np.ndarray, out: np.ndarray, KEEP, TOLERANCE
) -> None:
    for i in range(out.size):
        doubt = f32(change[i]) * f32(1 / TOLERANCE)
        keep = f32(KEEP) * max(f32(0), f32(1) - doubt * doubt)
        value = new[i] + keep * (past[i] - new[i])
        out[i] = min(value, f32(1)) if value > f32(_FLOOR) else f32(0)
