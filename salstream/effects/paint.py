"""Blend a small layer of colour into full-size planes, enlarging it on the way.

Layers are widened by OpenCV while they still have few rows. The kernel then interpolates between
rows as it blends, so each plane is read and written once and no full-size layer ever exists.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from salstream.jit import kernel
from salstream.media.colour import Colour, rgb_to_levels


def to_planes(rgb: np.ndarray, colour: Colour) -> Sequence[np.ndarray]:
    """A small (h, w, 3) uint8 RGB layer as Y, U and V in a picture's matrix and range."""
    return cv2.split(cv2.transform(rgb, rgb_to_levels(colour)))


def paint(planes: Sequence[np.ndarray], colours: Sequence[np.ndarray], keep: np.ndarray) -> None:
    """Set each plane, in place, to `keep * plane + (1 - keep) * colour`.

    All are 2-D uint8, with `keep` running from 0 to 255. `keep` and the colours may have any size:
    they are stretched over each plane.
    """
    fitted = {shape: _widen(keep, shape) for shape in {plane.shape for plane in planes}}
    for plane, colour in zip(planes, colours, strict=True):
        if plane.dtype != np.uint8 or (plane.strides[1] != 1 and plane.shape[1] > 1):
            raise ValueError("a plane must be uint8 with contiguous rows")
        # A decoder pads its rows. Seen as one flat run, they still compile to vector loads.
        (rows, columns), stride = plane.shape, plane.strides[0]
        flat = as_strided(plane, (stride * (rows - 1) + columns,), (1,))
        _blend(flat, rows, stride, _widen(colour, plane.shape), fitted[plane.shape])


def warm_up_paint() -> None:
    """Compile or load the kernel."""
    pixels = np.zeros((2, 2), np.uint8)
    paint([pixels], [pixels], pixels)


def _widen(layer: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    wanted = (min(layer.shape[0], shape[0]), shape[1])
    if layer.shape == wanted:
        return np.ascontiguousarray(layer)
    return cv2.resize(layer, wanted[::-1])


@kernel
def _between(row: int, rows: int, layer_rows: int) -> tuple[int, int, np.uint16]:
    """The two layer rows around a plane's row, and the second one's weight out of 256."""
    position = max((2 * row + 1) * layer_rows * 128 // rows - 128, 0)
    return position >> 8, min((position >> 8) + 1, layer_rows - 1), np.uint16(position & 255)


@kernel
def _mix(first: np.integer, second: np.integer, weight: np.uint16) -> np.uint16:
    # The casts keep the sum in 16 bits, which gives four times the lanes of numba's 64.
    total = np.uint16(np.uint16(first) * np.uint16(256 - weight) + np.uint16(second) * weight + 128)
    return np.uint16(total >> 8)


@kernel
def _blend(flat: np.ndarray, rows: int, stride: int, colour: np.ndarray, keep: np.ndarray) -> None:
    columns = keep.shape[1]
    for row in range(rows):
        pixels = flat[row * stride : row * stride + columns]
        above, below, colour_weight = _between(row, rows, colour.shape[0])
        colour_above, colour_below = colour[above], colour[below]
        above, below, keep_weight = _between(row, rows, keep.shape[0])
        keep_above, keep_below = keep[above], keep[below]
        for x in range(columns):
            kept = _mix(keep_above[x], keep_below[x], keep_weight)
            layer = _mix(colour_above[x], colour_below[x], colour_weight)
            pixels[x] = _mix(layer, pixels[x], np.uint16(kept + (kept >> 7)))
