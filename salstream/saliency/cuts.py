"""Tells a cut from a flash or a fast move, with no look-ahead."""

from collections import deque

import cv2
import numpy as np

from salstream.scaling import Box, scale_box, shrink_quickly, size_of

_JUMP = 2.0  # a cut changes the picture this many times more than recent frames did
_LEAST_CHANGE = 4.0  # mean grey levels
_BLOCK, _SEARCH = 12, 9  # thumbnail pixels
_MATCH = 0.8  # the correlation at which a block counts as found again
_FOUND_SHARE = 0.45
_SHORTEST_SHOT = 8  # frames; a blast or a shower of sparks is new in every one of them
_MEMORY = 4  # frames; a picture that returns within them was only interrupted


class CutDetector:
    """A cut is a sudden change after which the picture is like none of the recent frames.

    Pictures are compared by normalised correlation, which brightness and contrast do not move. A
    frame with too little structure to compare, such as a white-out, is passed over.
    """

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=_MEMORY)
        self._usual_change = 0.0
        self._since_cut = _SHORTEST_SHOT

    def is_cut(self, grey: np.ndarray, content: Box) -> bool:
        """`grey` is a small uint8 frame, of one size on every call. Only `content` is compared."""
        width, height = size_of(grey)
        whole = shrink_quickly(grey, (width // 4, height // 4))
        x, y, width, height = scale_box(content, size_of(grey), size_of(whole))
        now, *earlier = (t[y : y + height, x : x + width] for t in (whole, *self._recent))
        change = cv2.norm(now, earlier[0], cv2.NORM_L1) / now.size if earlier else 0.0
        cut = False
        self._since_cut += 1
        if self._since_cut >= _SHORTEST_SHOT and change > max(
            _LEAST_CHANGE, _JUMP * self._usual_change
        ):
            if len(blocks := _textured_blocks(now)) < 2:
                return False
            cut = not any(_alike(now, blocks, before) for before in earlier)
        if cut:
            self._recent.clear()
            self._since_cut = 0
        else:
            self._usual_change += 0.3 * (
                min(change, 2 * self._usual_change + 4) - self._usual_change
            )
        self._recent.appendleft(whole)
        return cut


def _textured_blocks(picture: np.ndarray) -> list[Box]:
    width, height = size_of(picture)
    side = min(_BLOCK, width, height)
    return [
        (x, y, side, side)
        for y in range(height % side // 2, height - side + 1, side)
        for x in range(width % side // 2, width - side + 1, side)
        if cv2.meanStdDev(picture[y : y + side, x : x + side])[1][0, 0] > 3
    ]


def _alike(now: np.ndarray, blocks: list[Box], before: np.ndarray) -> bool:
    """Whether enough of the blocks of `now` are found near their places in `before`."""
    found = 0
    for x, y, width, height in blocks:
        left, top = max(0, x - _SEARCH), max(0, y - _SEARCH)
        around = before[top : y + height + _SEARCH, left : x + width + _SEARCH]
        block = now[y : y + height, x : x + width]
        found += float(cv2.matchTemplate(around, block, cv2.TM_CCOEFF_NORMED).max()) > _MATCH
    return found >= _FOUND_SHARE * len(blocks)
