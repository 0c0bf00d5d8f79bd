"""Tells a cut from a flash or a fast move, with no look-ahead."""

from collections import deque

import cv2
import numpy as np

from salstream.saliency.scaling import shrink_quickly, size_of

_JUMP = 2.0  # a cut changes the picture this many times more than recent frames did
_LEAST_CHANGE = 4.0  # mean grey levels
_BLOCK, _SEARCH = 12, 9  # thumbnail pixels
_MATCH = 0.8  # the correlation at which a block counts as found again
_FOUND_SHARE = 0.35
_MEMORY = 4  # frames; a picture that returns within them was only interrupted


class CutDetector:
    """A cut is a sudden change after which most blocks cannot be found in any recent frame.

    Blocks are compared by normalised correlation, which brightness and contrast do not move. A
    frame with too little structure to compare, such as a white-out, is passed over.
    """

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=_MEMORY)
        self._usual_change = 0.0

    def is_cut(self, grey: np.ndarray) -> bool:
        """`grey` is a small uint8 picture, of the same size on every call."""
        width, height = size_of(grey)
        thumbnail = shrink_quickly(grey, (width // 4, height // 4))
        if not self._recent:
            self._recent.append(thumbnail)
            return False
        change = cv2.norm(thumbnail, self._recent[-1], cv2.NORM_L1) / thumbnail.size
        cut = False
        if change > max(_LEAST_CHANGE, _JUMP * self._usual_change):
            shares = (_found_share(thumbnail, earlier) for earlier in reversed(self._recent))
            if not _blocks(thumbnail):
                return False
            cut = all(share < _FOUND_SHARE for share in shares)
        if cut:
            self._recent.clear()
        else:
            self._usual_change += 0.3 * (
                min(change, 2 * self._usual_change + 4) - self._usual_change
            )
        self._recent.append(thumbnail)
        return cut


def _blocks(thumbnail: np.ndarray) -> list[tuple[int, int]]:
    """The corners of the blocks with structure, or none if the picture is washed out."""
    width, height = size_of(thumbnail)
    side = min(_BLOCK, width, height)
    corners = [
        (x, y)
        for y in range(height % side // 2, height - side + 1, side)
        for x in range(width % side // 2, width - side + 1, side)
        if cv2.meanStdDev(thumbnail[y : y + side, x : x + side])[1][0, 0] > 3
    ]
    return corners if len(corners) >= 2 else []


def _found_share(thumbnail: np.ndarray, earlier: np.ndarray) -> float:
    side, found = min(_BLOCK, *thumbnail.shape), []
    for x, y in _blocks(thumbnail):
        left, top = max(0, x - _SEARCH), max(0, y - _SEARCH)
        around = earlier[top : y + side + _SEARCH, left : x + side + _SEARCH]
        block = thumbnail[y : y + side, x : x + side]
        found.append(cv2.matchTemplate(around, block, cv2.TM_CCOEFF_NORMED).max() > _MATCH)
    return float(np.mean(found))
