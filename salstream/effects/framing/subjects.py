"""The things in one map that a window could frame, and where each wants the window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from salstream.effects.framing.window import Size, Window

SAME_PLACE = 0.3  # windows: how far the aim wanders for a subject that has not moved

_TOP_SPEED = 4.0  # windows a second
_LONGEST_STEP = 0.8  # windows
_CELLS = 80  # along the frame's long side
_HAZE = 0.25  # saliency up to this counts for nothing
_LEAST_AREA = 0.0005  # of the frame
_MOST_SUBJECTS = 3
_RIVAL = 0.15  # of the strongest subject: anything weaker is not one
_VALLEY = 0.9  # two peaks are two subjects if the dip between is below this share of both
_MARGIN = 0.05  # of the window, kept clear on each side
_SPARE = 0.03  # share of a subject that may fall outside the margins
_HEADROOM = 0.08  # of the window's height
_TAIL = 0.005  # share of a subject, at each end, that does not count towards its extent
_CROWN = 0.0005  # the same above a head, whose top is narrow
_NEAR = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Subject:
    """`aim`, `low` and `high` are (x, y) centres of the window, not yet held inside the frame."""

    strength: float  # the salient area that a window on it sees, as a share of the frame
    box: Window
    aim: np.ndarray  # frames it best
    low: np.ndarray  # from here to `high`, it is kept
    high: np.ndarray

    def distance(self, other: Subject, window: tuple[float, float]) -> float:
        """In windows."""
        return float(np.abs((self.aim - other.aim) / window).max())

    def among(
        self, later: Sequence[Subject], window: tuple[float, float], gap_s: float
    ) -> Subject | None:
        """This subject again, `gap_s` later: the nearest one, if it could have got there."""
        nearest = min(later, key=lambda each: self.distance(each, window), default=None)
        if nearest is None:
            return None
        reach = min(SAME_PLACE + _TOP_SPEED * gap_s, _LONGEST_STEP)
        # A subject larger than the window can be best framed at one end, and then at the other.
        apart = np.abs(nearest.box.centre - self.box.centre)
        overlaps = (2 * apart < np.maximum(nearest.box.size, self.box.size)).all()
        return nearest if overlaps or self.distance(nearest, window) <= reach else None


def coarse(saliency: np.ndarray, frame: Size) -> np.ndarray:
    """A float or uint8 map of any size as the small uint8 grid that framing works on."""
    width, height = (max(1, round(side * _CELLS / max(frame))) for side in frame)
    scale = 1 if saliency.dtype == np.uint8 else 255
    grid = cv2.resize(saliency, (width, height), interpolation=cv2.INTER_AREA)
    return np.clip((grid * np.float32(scale) - 255 * _HAZE) / (1 - _HAZE) + 0.5, 0, 255).astype(
        np.uint8
    )


def share_inside(grid: np.ndarray, frame: Size, windows: list[Window]) -> float:
    """How much of a map, which need not have the frame's size, the windows cover."""
    rows, columns = grid.shape
    covered = np.zeros(grid.shape, np.float32)
    for x, y, width, height in windows:
        across = _covered(columns, x * columns / frame[0], width * columns / frame[0])
        down = _covered(rows, y * rows / frame[1], height * rows / frame[1])
        np.maximum(covered, np.outer(down, across), out=covered)
    return float((covered * grid).sum() / max(grid.sum(), 1))


def _covered(count: int, start: float, length: float) -> np.ndarray:
    return np.diff(np.clip(np.arange(count + 1, dtype=np.float32), start, start + length))


def find_subjects(grid: np.ndarray, frame: Size, window: tuple[float, float]) -> list[Subject]:
    """Up to three subjects for a window of this size, strongest first.

    A subject is a peak of what a window sees when its edges count for little. So two people whom
    it could only halve are two subjects, and things that fit in it together are one.
    """
    left = grid * np.float32(1 / 255)
    cell = np.divide(frame, grid.shape[::-1])
    width, height = np.divide(window, cell)
    subjects: list[Subject] = []
    while len(subjects) < _MOST_SUBJECTS and left.sum() >= _LEAST_AREA * grid.size:
        seen = cv2.sepFilter2D(
            left, -1, _taper(width), _taper(height), borderType=cv2.BORDER_CONSTANT
        )
        _, peak, _, (column, row) = cv2.minMaxLoc(seen)
        strength = peak / grid.size
        if strength < (_RIVAL * subjects[0].strength if subjects else _LEAST_AREA / 2):
            break
        own = left
        if not _fits(left, width, height):
            own = left * _connected(
                left, Window(column - width / 2, row - height / 2, width, height)
            )
            first, last = _between_valleys(seen[row], column)
            own[:, :first] = own[:, last + 1 :] = 0
        if not own.any():
            break
        subjects.append(_subject(own, strength, width, height, cell))
        left = left - own
    return subjects


@lru_cache(maxsize=16)
def _taper(length: float) -> np.ndarray:
    reach = int(length / 2)
    return (1 - (np.arange(-reach, reach + 1) / max(length / 2, 1)) ** 2).astype(np.float32)


def _fits(weights: np.ndarray, width: float, height: float) -> bool:
    (left, right), (top, bottom) = _extent(weights.sum(0)), _extent(weights.sum(1))
    rows, columns = weights.shape
    inner = 1 - 2 * _MARGIN
    return (right - left <= inner * width or width >= columns - 1) and (
        bottom - top <= inner * height or height >= rows - 1
    )


def _connected(weights: np.ndarray, window: Window) -> np.ndarray:
    """The blobs that reach into `window`. A small gap, such as a missed neck, does not part one."""
    count, labels = cv2.connectedComponents(cv2.dilate((weights > 0).view(np.uint8), _NEAR))
    labels = np.asarray(labels, np.int32)
    x, y, width, height = window
    inside = np.s_[max(0, int(y)) : int(y + height) + 2, max(0, int(x)) : int(x + width) + 2]
    mass_inside = np.bincount(labels[inside].ravel(), weights[inside].ravel(), count)
    return (mass_inside >= _SPARE * mass_inside.max())[labels]


def _between_valleys(seen: np.ndarray, peak: int) -> tuple[int, int]:
    """The columns around `peak` up to the dip before another peak, on each side."""
    reaches = []
    for side in (seen[peak::-1], seen[peak:]):
        risen = np.flatnonzero(_VALLEY * side > np.minimum.accumulate(side) + 1e-3)
        reaches.append(int(side[: risen[0]].argmin()) if risen.size else len(side) - 1)
    return peak - reaches[0], peak + reaches[1]


def _subject(
    own: np.ndarray, strength: float, width: float, height: float, cell: np.ndarray
) -> Subject:
    rows = own.sum(1)
    (left, right), (top, bottom) = _extent(own.sum(0)), _extent(rows, _CROWN)
    # However tall the subject, the window stays high enough for its top: that is where heads are.
    on_top = top + height * (0.5 - _HEADROOM * np.array([2, 1, 0.5]))
    down = np.minimum(_centres(rows, height), on_top)
    start = np.clip(down[1] - height / 2, 0, max(0, len(rows) - height))
    shown = _covered(len(rows), start, height) @ own
    across = _centres(shown if shown.any() else own.sum(0), width)
    low, aim, high = np.column_stack([across, down]) * cell
    box = Window(left * cell[0], top * cell[1], (right - left) * cell[0], (bottom - top) * cell[1])
    return Subject(strength, box, aim, low, high)


def _extent(profile: np.ndarray, first_tail: float = _TAIL) -> tuple[float, float]:
    """Where a profile begins and ends, in cells, but for faint tails."""
    total = np.concatenate([[0], np.cumsum(profile, dtype=float)])
    shares = np.array([first_tail, 1 - _TAIL])
    first, last = np.interp(total[-1] * shares, total, np.arange(len(total)))
    return float(first), float(last)


def _centres(profile: np.ndarray, length: float) -> np.ndarray:
    """The lowest, best and highest centre for a window of `length` along one axis."""
    total = np.concatenate([[0], np.cumsum(profile, dtype=float)])
    edges, half = np.arange(len(total)), length * (0.5 - _MARGIN)
    centres = np.arange(-int(half), len(profile) + half, 0.25)
    kept = np.interp(centres + half, edges, total) - np.interp(centres - half, edges, total)
    low, high = centres[kept >= (1 - _SPARE) * kept.max()][[0, -1]]
    return np.array([low, (low + high) / 2, high])
