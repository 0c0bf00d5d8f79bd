"""When the network runs, and on which part of the frame.

A run on a window around the subject costs less than half of one on the whole frame and sees the
subject larger. The whole frame is still looked at regularly, and at once when something else moves.
"""

from typing import NamedTuple

import cv2
import numpy as np

from salstream.saliency.scaling import size_of

WHOLE_PIXELS = 256 * 160
WINDOW_PIXELS = 128 * 128
PIXELS_PER_FRAME = 11_000  # the most that the network is given on average, which bounds the cost
WHOLE_EVERY = 10  # frames
CHANGE = 10.0  # grey levels around the subject, summed over frames, that the flow did not explain
STRAY = 0.01  # the share of the frame that must move outside the window to be looked at
MARGIN = 0.3  # around the subject, as a share of its size
MARGIN_MIN = 8
_LARGEST_WINDOW = 0.6  # as a share of the frame
ZT = 0

Window = tuple[slice, slice]


class Run(NamedTuple):
    window: Window
    pixels: int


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
        height, width = logits.shape
        whole = np.s_[0:height, 0:width]
        window = _around(logits > ZT) or whole
        self._change += cv2.mean(error[window])[0]

        stray = False
        if motion is not None:
            moving = motion > 0.4
            outside = np.count_nonzero(moving) - (window != whole) * np.count_nonzero(
                moving[window]
            )
            stray = outside > STRAY * moving.size and self._since_whole >= WHOLE_EVERY // 2
        if stray or self._since_whole >= WHOLE_EVERY:
            run = Run(whole, WHOLE_PIXELS)
        elif self._change < CHANGE:
            return None
        elif logits[window].size > _LARGEST_WINDOW * logits.size:
            run = Run(whole, WHOLE_PIXELS)
        else:
            run = Run(window, WINDOW_PIXELS)
        if self._credit < run.pixels:
            return None
        self._credit -= run.pixels
        self._change = 0
        if run.window == whole:
            self._since_whole = 0
        return run


def _around(subject: np.ndarray) -> Window | None:
    x, y, width, height = cv2.boundingRect(subject.view(np.uint8))
    if not width:
        return None
    margin = int(MARGIN * (width * height) ** 0.5) + MARGIN_MIN
    right, bottom = size_of(subject)
    return np.s_[
        max(y - margin, 0) : min(y + height + margin, bottom),
        max(x - margin, 0) : min(x + width + margin, right),
    ]
