"""Steadies the map over time without trailing behind a moving subject."""

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.flow import Flow

KEEP = 0.55  # weight of the past where the picture has not changed
TOLERANCE = (
    24.0  # the change, in steps of the L, a and b planes, at which the past counts for nothing
)
_FLOOR = 1 / 512  # what rounds to zero in a byte is zero, so that a faded map ends up empty


class Steadier:
    """Blends each map with the last one, moved along the flow, wherever the pixels still agree."""

    def __init__(self) -> None:
        self._past: tuple[np.ndarray, np.ndarray] | None = None

    def update(self, saliency: np.ndarray, planes: np.ndarray, flow: Flow | None) -> np.ndarray:
        """`saliency` is (H, W) float32 and `planes` (4, H, W) uint8. Neither is changed."""
        height, width = saliency.shape
        if self._past is not None:
            half = height // 2, width // 2, 2
            vectors = np.zeros(half, f32) if flow is None else flow.vectors
            assert planes.shape[1:] == saliency.shape == self._past[0].shape
            assert vectors.shape == half and not height % 2 and not width % 2
            saliency = saliency.copy()
            _blend(*self._past, planes, vectors, saliency)
        self._past = saliency, planes
        return saliency


@kernel
def _blend(
    past: np.ndarray, before: np.ndarray, now: np.ndarray, vectors: np.ndarray, new: np.ndarray
) -> None:
    """In place, a block of 2×2 pixels at a time: each has one vector and one weight."""
    height, width = new.shape
    one, two = np.uint64(1), np.uint64(2)
    for row in range(height // 2):
        for column in range(width // 2):
            y, x = np.uint64(2 * row), np.uint64(2 * column)
            at_x = min(
                max(f32(2) * (f32(column) + vectors[row, column, 0]), f32(0)), f32(width - 2)
            )
            at_y = min(max(f32(2) * (f32(row) + vectors[row, column, 1]), f32(0)), f32(height - 2))
            top, left = (
                np.uint64(min(np.int32(at_y), height - 3)),
                np.uint64(min(np.int32(at_x), width - 3)),
            )
            corners = (
                past[top, left]
                + past[top, left + two]
                + past[top + two, left]
                + past[top + two, left + two]
            )
            total = corners + new[y, x] + new[y, x + one] + new[y + one, x] + new[y + one, x + one]
            if total < f32(_FLOOR):
                new[y, x] = new[y, x + one] = new[y + one, x] = new[y + one, x + one] = 0
            if not f32(_FLOOR) <= total < f32(8):
                continue  # both maps agree on background, or on the subject
            down, across = at_y - f32(np.int32(top)), at_x - f32(np.int32(left))
            # Compare the blocks' centres, to the nearest pixel.
            near_y, near_x, change = (
                np.uint64(np.int32(at_y + f32(0.5))),
                np.uint64(np.int32(at_x + f32(0.5))),
                0,
            )
            for plane in range(3):
                step = np.int32(now[plane, y, x]) + now[plane, y + one, x + one]
                step -= (
                    np.int32(before[plane, near_y, near_x])
                    + before[plane, near_y + one, near_x + one]
                )
                change += step * step
            keep = f32(KEEP) * max(f32(0), f32(1) - f32(change) * f32(0.25 / TOLERANCE**2))
            for i in (np.uint64(0), one):
                for j in (np.uint64(0), one):
                    a, b = past[top + i, left + j], past[top + i, left + j + one]
                    c, d = past[top + i + one, left + j], past[top + i + one, left + j + one]
                    upper, lower = a + across * (b - a), c + across * (d - c)
                    value = new[y + i, x + j]
                    value += keep * (upper + down * (lower - upper) - value)
                    new[y + i, x + j] = min(value, f32(1)) if value > f32(_FLOOR) else f32(0)
