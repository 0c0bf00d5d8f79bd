"""When the network runs, and on which part of the frame.

A run on a window around the subject costs less than half of one on the whole frame and sees the
subject larger. The whole frame is still looked at regularly, and soon when something else moves.
"""

from typing import NamedTuple

import cv2
import numpy as np

from salstream.scaling import size_of

WHOLE_PIXELS = 256 * 160
WINDOW_PIXELS = 128 * 128
PIXELS_PER_FRAME = 11_000  # the most that the network is given on average, which bounds the cost
WHOLE_EVERY = 10  # frames
CHANGE = 10.0  # grey levels around the subject, summed over frames, that the flow did not explain
STRAY = 0.01  # the share of the frame that must move outside the window to be looked at
MARGIN = 0.2  # around the subject, as a share of its size
_LEAST_MARGIN = 6  # pixels
_LARGEST_WINDOW = 0.6  # as a share of the frame

Window = tuple[slice, slice]


class Run(NamedTuple):
    window: Window
    pixels: int
    renewal: float  # its weight against the map carried so far, which change makes stale


class Schedule:
    def __init__(self) -> None:
        self._credit = 2.0 * WHOLE_PIXELS
        self._change = 0.0
        # The first look had no motion to go by, so the second follows soon.
        self._since_whole = WHOLE_EVERY - 2

    def next_run(
        self, logits: np.ndarray, error: np.ndarray, motion: np.ndarray | None
    ) -> Run | None:
        """This frame's run, if any. The three maps have the flow's size."""
        self._credit = min(self._credit + PIXELS_PER_FRAME, 2.0 * WHOLE_PIXELS)
        self._since_whole += 1
        window = window_around(logits > 0)
        self._change += cv2.mean(error[window] if window else error)[0]

        due = self._since_whole >= WHOLE_EVERY or (
            self._since_whole >= WHOLE_EVERY // 3 and _strays(motion, window)
        )
        if not due and self._change < CHANGE:
            return None
        if due or not window or logits[window].size > _LARGEST_WINDOW * logits.size:
            window, pixels = whole(logits), WHOLE_PIXELS
        else:
            pixels = WINDOW_PIXELS
        if self._credit < pixels:
            return None
        run = Run(window, pixels, min(0.5 + self._change / (3 * CHANGE), 0.95))
        self._credit -= pixels
        self._change = 0
        if pixels == WHOLE_PIXELS:
            self._since_whole = 0
        return run


def whole(image: np.ndarray) -> Window:
    return np.s_[0 : len(image), 0 : image.shape[1]]


def window_around(subject: np.ndarray) -> Window | None:
    x, y, width, height = cv2.boundingRect(subject.view(np.uint8))
    if not width:
        return None
    margin = int(MARGIN * (width * height) ** 0.5) + _LEAST_MARGIN
    right, bottom = size_of(subject)
    return np.s_[
        max(y - margin, 0) : min(y + height + margin, bottom),
        max(x - margin, 0) : min(x + width + margin, right),
    ]


def _strays(motion: np.ndarray | None, window: Window | None) -> bool:
    """Whether something moves outside the window."""
    if motion is None:
        return False
    moving = motion > 0.4
    if window:
        moving[window] = False
    return bool(np.count_nonzero(moving) > STRAY * moving.size)
