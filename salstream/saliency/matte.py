"""Edge-aware upsampling: the fast guided filter (He and Sun, 2015).

Around each pixel of the small map, saliency is fitted as `slope × luma + offset`. The two smooth
coefficients are scaled up, and the full-size luma supplies the edges.
"""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.scaling import resize, shrink_quickly, size_of

WINDOW = (5, 5)
SMOOTHNESS = 6.0**2  # luma variance below which a window is blurred rather than fitted
CONTRAST = 1.8  # firms up the inside and clears the halo that the filter leaves


def matte(saliency: np.ndarray, luma: np.ndarray) -> np.ndarray:
    """A small float32 map as uint8 at the size of the uint8 `luma`."""
    if not saliency.any():
        return np.zeros(luma.shape, np.uint8)
    if luma.size < saliency.size:
        saliency = resize(saliency, size_of(luma))
    guide = shrink_quickly(luma, size_of(saliency)).astype(f32)
    mean_guide, mean_map = cv2.blur(guide, WINDOW), cv2.blur(saliency, WINDOW)
    variance = cv2.blur(guide * guide, WINDOW) - mean_guide * mean_guide
    slope = (cv2.blur(guide * saliency, WINDOW) - mean_guide * mean_map) / (variance + SMOOTHNESS)
    offset = mean_map - slope * mean_guide
    # Only the rows are widened here; the kernel interpolates between them as it goes.
    wide = luma.shape[1], len(saliency)
    slope, offset = (cv2.resize(cv2.blur(c, (3, 3)), wide) for c in (slope, offset))
    out = np.empty(luma.shape, np.uint8)
    _apply(slope, offset, np.ascontiguousarray(luma), out)
    return out


@kernel
def _apply(slope: np.ndarray, offset: np.ndarray, luma: np.ndarray, out: np.ndarray) -> None:
    rows = len(slope)
    for y in range(len(out)):
        at = min(max((y + 0.5) * rows / len(out) - 0.5, 0.0), rows - 1.0)
        above, below = np.uint64(at), np.uint64(min(at + 1, rows - 1.0))
        down = f32(at - above)
        for x in range(out.shape[1]):
            upper = slope[above, x] * f32(luma[y, x]) + offset[above, x]
            lower = slope[below, x] * f32(luma[y, x]) + offset[below, x]
            value = (upper + down * (lower - upper) - f32(0.5)) * f32(255 * CONTRAST) + f32(128)
            out[y, x] = np.int32(min(max(value, f32(0)), f32(255)))
