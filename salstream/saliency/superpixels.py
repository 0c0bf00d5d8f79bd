"""SLIC superpixels (Achanta et al., 2012) that carry on from one frame to the next.

Each superpixel has a home cell in a regular grid and competes only for the pixels of the 3×3 cells
around it. Its number is that of its cell, so it keeps its identity for as long as the shot lasts.
"""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.lab import L_UNIT
from salstream.scaling import Size

L, A, B, CUE, X, Y = range(6)  # the rows of `Regions.means`; the first four are also the planes
MAX_CELL = 28  # nine cells of bytes must sum to less than 2**21
_FAR = 1e4  # the position of the centres that pad the grid
_HOMING = 0.25  # how far a centre returns to its cell per frame, so that a pan cannot pile them up


@dataclass(frozen=True)
class Grid:
    """`columns` × `rows` square cells of `cell` pixels, which tile the analysed picture."""

    columns: int
    rows: int
    cell: int

    @classmethod
    def fitting(cls, size: Size, regions: int = 400, cell: int = 12) -> Grid:
        """About `regions` cells in about the shape of `size`."""
        assert cell <= MAX_CELL
        short = max(3, round((regions * min(size) / max(size)) ** 0.5))
        long = max(short, min(round(short * max(size) / min(size)), regions * 9 // (8 * short)))
        return cls(long, short, cell) if size[0] >= size[1] else cls(short, long, cell)

    @property
    def size(self) -> Size:
        return self.columns * self.cell, self.rows * self.cell

    @property
    def count(self) -> int:
        return self.columns * self.rows


@dataclass(frozen=True)
class Regions:
    """One frame's superpixels. A region of size 0 has lost its pixels for now."""

    grid: Grid
    labels: np.ndarray  # (H, W) uint16
    means: np.ndarray  # (6, N) float32: the planes in their own units, then x and y in pixels
    sizes: np.ndarray  # (N,) int32

    def paint(self, values: np.ndarray) -> np.ndarray:
        """(N,) values to an (H, W) float32 map."""
        assert values.shape == self.sizes.shape
        out = np.empty(self.labels.shape, f32)
        _paint(self.labels.reshape(-1), values.astype(f32), out.reshape(-1))
        return out

    def average(self, image: np.ndarray) -> np.ndarray:
        """The mean of an (H, W) map over each region."""
        sums = np.bincount(self.labels.reshape(-1), image.reshape(-1), len(self.sizes))
        return (sums / np.maximum(self.sizes, 1)).astype(f32)


class Superpixels:
    """The centres of one shot.

    A higher `compactness` gives squarer regions. `cue_weight` is the distance, in CIELab units,
    between 0 and 255 on the fourth plane; it lets regions follow a seed cue's outline as well.
    """

    def __init__(self, grid: Grid, compactness: float = 22, cue_weight: float = 0) -> None:
        self.grid = grid
        spatial = compactness / grid.cell
        self._scales = np.array([L_UNIT, 1, 1, cue_weight / 255, spatial, spatial], f32)
        rows, columns = np.divmod(np.arange(grid.count), grid.columns)
        self._homes = ((np.stack([columns, rows]) + 0.5) * grid.cell - 0.5).astype(f32)
        self._centres: np.ndarray | None = None

    def update(self, planes: np.ndarray, iterations: int) -> Regions:
        """Run `iterations` of SLIC on (4, H, W) uint8 planes, from where the last frame ended."""
        grid = self.grid
        assert planes.shape == (4, *grid.size[::-1]) and planes.dtype == np.uint8
        if self._centres is None:
            x, y = self._homes.astype(np.intp)
            centres = np.concatenate([planes[:, y, x], self._homes], dtype=f32)
            centres = np.ascontiguousarray(centres)
        else:
            centres = self._centres.copy()
            centres[X:] += _HOMING * (self._homes - centres[X:])
        labels = np.empty(planes.shape[1:], np.uint16)
        sizes = np.empty(grid.count, np.int32)
        spread = np.empty((3, 6, grid.size[0] + 2 * grid.cell), f32)
        best = np.empty(grid.size[0], np.int32)
        for _ in range(iterations):
            _assign(planes, centres, self._scales, grid.cell, spread, best, labels)
            sums = np.zeros((grid.count, 4), np.int64)
            _accumulate(planes, labels, sums)
            _move(planes, sums, self._homes, centres, sizes)
        self._centres = centres
        return Regions(grid, labels, centres, sizes)


@kernel
def _spread(centres: np.ndarray, scales: np.ndarray, row: int, cell: int, out: np.ndarray) -> None:
    """Repeat each centre of one grid row over its cell's width, with a far cell at each end."""
    columns = out.shape[1] // cell - 2
    for feature in range(6):
        line = out[feature]
        for column in range(-1, columns + 1):
            n = row * columns + column
            inside = 0 <= column < columns and 0 <= n < centres.shape[1]
            value = centres[feature, n] * scales[feature] if inside else f32(_FAR)
            for i in range(cell):
                line[np.uint64((column + 1) * cell + i)] = value


@kernel
def _compete(
    planes: np.ndarray,
    y: int,
    centres: np.ndarray,
    scales: np.ndarray,
    cell: int,
    first: int,
    best: np.ndarray,
) -> None:
    """Offer pixel row `y` to one row of spread centres: those to the left, above and to the right.

    Positive floats order as their bits do, so the minimum of (distance bits, candidate) is one
    integer operation, with the candidate's number in the four lowest bits.
    """
    light_scale, cue_scale, spatial = scales[L], scales[CUE], scales[X]
    row = np.uint64(y)
    for x in range(best.size):
        light, cue = f32(planes[L, row, x]) * light_scale, f32(planes[CUE, row, x]) * cue_scale
        a, b = f32(planes[A, row, x]), f32(planes[B, row, x])
        winner = best[x]
        for side in range(3):
            at = np.uint64(x + side * cell)
            dl, da, db = light - centres[L, at], a - centres[A, at], b - centres[B, at]
            dx = f32(np.int32(x)) * spatial - centres[X, at]
            dy, dc = f32(y) * spatial - centres[Y, at], cue - centres[CUE, at]
            distance = f32(dl * dl + da * da + db * db + dc * dc + dx * dx + dy * dy)
            winner = min(winner, np.int32(distance.view(np.int32) & -16 | first + side))
        best[x] = winner


@kernel
def _assign(
    planes: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    cell: int,
    spread: np.ndarray,
    best: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Label each pixel with the nearest of its nine candidate centres."""
    height, width = labels.shape
    columns, per_pixel = width // cell, f32(1 / cell)
    for row in range(-2, height // cell):
        _spread(centres, scales, row + 1, cell, spread[(row + 4) % 3])
        for y in range(max(row, 0) * cell, (row + 1) * cell):
            for x in range(width):
                best[x] = 0x7FFFFFFF
            for step in range(3):
                _compete(planes, y, spread[(row + step + 2) % 3], scales, cell, 4 * step, best)
            corner, line = (row - 1) * columns - 1, labels[y]
            for x in range(width):
                column = np.int32((f32(np.int32(x)) + f32(0.5)) * per_pixel)
                line[x] = corner + column + (best[x] >> 2 & 3) * columns + (best[x] & 3)


@kernel
def _accumulate(planes: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Sum each region's pixels, three 21-bit fields or two 32-bit ones to a word."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            n = labels[y, x]
            light, a, b = np.int64(planes[L, y, x]), planes[A, y, x], planes[B, y, x]
            sums[n, 0] += light | np.int64(a) << 21 | np.int64(b) << 42
            sums[n, 1] += np.int64(planes[CUE, y, x]) | 1 << 21
            sums[n, 2] += x | y << 32


@kernel
def _move(
    planes: np.ndarray, sums: np.ndarray, homes: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> None:
    """Move each centre to its region's mean. One without pixels starts again from home."""
    field = (1 << 21) - 1
    for n in range(sizes.size):
        sizes[n] = size = sums[n, 1] >> 21
        if size:
            for plane in range(3):
                centres[plane, n] = (sums[n, 0] >> 21 * plane & field) / size
            centres[CUE, n] = (sums[n, 1] & field) / size
            centres[X, n], centres[Y, n] = (
                (sums[n, 2] & 0xFFFFFFFF) / size,
                (sums[n, 2] >> 32) / size,
            )
        else:
            centres[X, n], centres[Y, n] = homes[0, n], homes[1, n]
            for plane in range(4):
                centres[plane, n] = planes[plane, int(homes[1, n]), int(homes[0, n])]


@kernel
def _paint(labels: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    for i in range(labels.size):
        out[i] = values[labels[i]]
