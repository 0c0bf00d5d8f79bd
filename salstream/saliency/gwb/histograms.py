"""Each region's Lab and LBP histograms, recounted only where the picture has changed."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.lab import L_UNIT
from salstream.saliency.superpixels import Regions

BINS = 32
# A region is recounted once its mean has moved this far, in CIELab units or in cells.
COLOUR_TOLERANCE = 4.0
PLACE_TOLERANCE = 0.35
MAX_AGE = 32  # frames; texture can change under an unchanged mean


def _pattern_bin(code: int) -> int:
    """Uniform patterns go by the length and direction of their arc, and all others share a bin."""
    arc_starts = code & ~(code << 1 | code >> 7) & 0xFF
    if arc_starts.bit_count() != 1:
        return {0: 28, 255: 29}.get(code, 30)
    return (code.bit_count() - 1) * 4 + (arc_starts.bit_length() - 1) // 2


_BYTES = np.arange(256)
_CHROMA = np.clip((_BYTES - 128 + 2) // 4 + BINS // 2, 0, BINS - 1)  # photos rarely pass ±64
# The bin of each byte of L, a, b and LBP.
BIN_OF = np.array([_BYTES // 8, _CHROMA, _CHROMA, [*map(_pattern_bin, range(256))]], np.uint8)


def local_binary_patterns(light: np.ndarray) -> np.ndarray:
    """Per pixel, one bit for each of its eight neighbours that is at least as light, clockwise."""
    out = np.empty_like(light)
    _patterns(cv2.copyMakeBorder(light, 1, 1, 1, 1, cv2.BORDER_REPLICATE), out)
    return out


class Histograms:
    """`values` is (N, 4 × BINS) float32: L, a, b and LBP, each summing to 1 where `filled`."""

    def __init__(self, count: int) -> None:
        self.values = np.zeros((count, 4 * BINS), f32)
        self.filled = np.zeros(count, np.bool_)
        self._counted_at = np.full((6, count), -1e3, f32)  # the regions' means at that time
        self._frame = 0

    def update(self, planes: np.ndarray, patterns: np.ndarray, regions: Regions) -> np.ndarray:
        """Recount what changed, and return those regions as (N,) booleans."""
        assert planes.shape[1:] == patterns.shape == regions.labels.shape
        colour, place = COLOUR_TOLERANCE, PLACE_TOLERANCE * regions.grid.cell
        units = np.array(
            [[L_UNIT / colour], [1 / colour], [1 / colour], [0], [1 / place], [1 / place]], f32
        )
        changed = np.square((regions.means - self._counted_at) * units).sum(axis=0) > 1
        self._frame += 1
        changed[self._frame % MAX_AGE :: MAX_AGE] = True
        np.copyto(self._counted_at, regions.means, where=changed)
        np.copyto(self.filled, regions.sizes > 0, where=changed)
        self._counted_at[0, regions.sizes == 0] = -1e3  # count it as soon as it has pixels again
        chosen = np.empty(patterns.shape[1] + 1, np.uint32)
        _count(
            planes, patterns, regions.labels, regions.sizes, changed, BIN_OF, chosen, self.values
        )
        return changed


@kernel
def _patterns(padded: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        above, level, below, line = padded[y], padded[y + 1], padded[y + 2], out[y]
        for x in range(out.shape[1]):
            centre = level[x + 1]
            line[x] = (
                (above[x] >= centre)
                | (above[x + 1] >= centre) << 1
                | (above[x + 2] >= centre) << 2
                | (level[x + 2] >= centre) << 3
                | (below[x + 2] >= centre) << 4
                | (below[x + 1] >= centre) << 5
                | (below[x] >= centre) << 6
                | (level[x] >= centre) << 7
            )


@kernel
def _count(
    planes: np.ndarray,
    patterns: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    changed: np.ndarray,
    bin_of: np.ndarray,
    chosen: np.ndarray,
    values: np.ndarray,
) -> None:
    for n in range(len(values)):
        if changed[n]:
            for k in range(values.shape[1]):
                values[n, k] = 0
    for y in range(labels.shape[0]):
        found = np.uint64(0)
        for x in range(labels.shape[1]):
            chosen[found] = x
            found += np.uint64(changed[labels[y, x]])
        for i in range(found):
            x = chosen[i]
            n = labels[y, x]
            for channel in range(3):
                values[n, np.uint64(channel * BINS + bin_of[channel, planes[channel, y, x]])] += (
                    f32(1)
                )
            values[n, np.uint64(3 * BINS + bin_of[3, patterns[y, x]])] += f32(1)
    for n in range(len(values)):
        if changed[n]:
            share = f32(1 / max(sizes[n], 1))
            for k in range(values.shape[1]):
                values[n, k] *= share
