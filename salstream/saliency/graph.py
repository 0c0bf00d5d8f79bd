"""Which superpixels touch each other, and which touch the picture's sides."""

from dataclasses import dataclass

import numpy as np

from salstream.jit import kernel
from salstream.saliency.superpixels import Grid, Regions

TOP, BOTTOM, LEFT, RIGHT = 1, 2, 4, 8
_REACH = 3  # regions stay within one cell of home, so neighbours live at most three cells apart
_SPAN = 2 * _REACH + 1


@dataclass(frozen=True)
class Graph:
    """Region n's neighbours are `targets[starts[n]:starts[n + 1]]`, in rising order.

    Every edge is listed from both of its ends.
    """

    starts: np.ndarray  # (N + 1,) uint32
    targets: np.ndarray  # (E,) uint16
    lengths: np.ndarray  # (E,) int32: the common border, in pixel sides
    sides: np.ndarray  # (N,) uint8: TOP | BOTTOM | LEFT | RIGHT


class GraphBuilder:
    """Builds one shot's graphs, in a table of border lengths that it keeps.

    A border shorter than a quarter of a cell is a corner or a stray pixel, and makes no edge. That
    does for BIP what SLIC's connectivity pass would, at no cost.
    """

    def __init__(self, grid: Grid) -> None:
        self._least_border = max(1, grid.cell // 4)
        self._borders = np.zeros((grid.count, _REACH * (grid.columns + 1) + 1), np.uint16)

    def update(self, regions: Regions) -> Graph:
        labels, count = regions.labels, regions.grid.count
        assert count == len(self._borders)
        pairs = np.empty(2 * labels.shape[1] + 1, np.uint32)
        _measure(labels, pairs, self._borders)
        starts = np.zeros(count + 1, np.uint32)
        targets = np.empty(count * _SPAN**2, np.uint16)
        lengths = np.empty(count * _SPAN**2, np.int32)
        _collect(self._borders, regions.grid.columns, self._least_border, starts, targets, lengths)
        sides = np.zeros(count, np.uint8)
        sides[labels[0]] = TOP
        sides[labels[-1]] |= BOTTOM
        sides[labels[:, 0]] |= LEFT
        sides[labels[:, -1]] |= RIGHT
        return Graph(starts, targets[: starts[-1]], lengths[: starts[-1]], sides)


@kernel
def _measure(labels: np.ndarray, pairs: np.ndarray, borders: np.ndarray) -> None:
    """Count the pixel sides between each two regions, by lower number and difference."""
    height, width = labels.shape
    for y in range(height):
        line, below = labels[y], labels[min(y + 1, height - 1)]
        # Borders fall at random, so list them without branching.
        found = np.uint64(0)
        for x in range(width):
            here, right, down = line[x], line[np.uint64(min(x + 1, width - 1))], below[x]
            pairs[found] = here << 16 | right
            found += np.uint64(here != right)
            pairs[found] = here << 16 | down
            found += np.uint64(here != down)
        for i in range(found):
            one, other = np.uint16(pairs[i] >> 16), np.uint16(pairs[i])
            low = min(one, other)
            borders[low, np.uint16(max(one, other) - low)] += 1


@kernel
def _collect(
    borders: np.ndarray,
    columns: int,
    least: int,
    starts: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """List each region's borders, and leave the table zeroed for the next frame."""
    count, edges = len(borders), np.uint64(0)
    for n in range(count):
        row, column = n // columns, n % columns
        for near in range(max(row - _REACH, 0), min(row + _REACH + 1, count // columns)):
            first = near * columns + max(column - _REACH, 0)
            for m in range(first, near * columns + min(column + _REACH + 1, columns)):
                low, apart = np.uint64(min(n, m)), np.uint64(abs(n - m))
                length = borders[low, apart]
                targets[edges], lengths[edges] = m, length
                edges += np.uint64(length >= least)
                borders[low, apart] = length * (m > n)
        starts[n + 1] = edges
