"""How far each block of a frame is background: 0 on and around the subject, 1 well away from it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from salstream.media.writing.regions import MACROBLOCK

type Blocks = NDArray[np.float32]  # (rows, columns), from 0 to 1

_MAX_BLOCKS = 8192  # 1080p in macroblocks. The map holds no more detail than that.
_MAP_SIDE = 200  # about the map's mean side: finer samples of it would only cost time
_SUBJECT_FROM = 0.5
_DOUBT_FROM = 0.1
_MARGIN = 0.01  # these two are shares of the frame's mean side
_FEATHER = 0.04
_FADE_S = 0.3


def block_size(width: int, height: int) -> int:
    """The side of a block in pixels: a macroblock, or past 1080p a whole number of them."""
    return MACROBLOCK * math.ceil(math.sqrt(width * height / _MAX_BLOCKS) / MACROBLOCK)


class Background:
    """Follows one video. A block is protected at once, and given up only slowly.

    So the subject never waits for its quality, and a map that wavers makes nothing pump.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self.block = size, block_size(*size)
        self.shape = math.ceil(size[1] / self.block), math.ceil(size[0] / self.block)
        self._samples = min(4, max(1, round(_MAP_SIDE / math.sqrt(math.prod(self.shape)))))
        self._last: Blocks | None = None
        self._last_s = 0.0

    def update(self, saliency: np.ndarray, time_s: float = 0.0, cut: bool = False) -> Blocks:
        """`saliency` is a float32 map of the whole frame, of any size. With no subject in it,
        nothing is background."""
        blocks = self._of_one_frame(saliency)
        if self._last is not None and not cut:
            blocks = np.minimum(blocks, self._last + np.float32((time_s - self._last_s) / _FADE_S))
        self._last, self._last_s = blocks, time_s
        return blocks

    def _of_one_frame(self, saliency: np.ndarray) -> Blocks:
        (rows, columns), samples = self.shape, self._samples  # along a block's side
        width, height = (max(1, round(side * samples / self.block)) for side in self.size)
        fine = cv2.resize(saliency, (width, height))
        if fine.max() < _SUBJECT_FROM:
            return np.zeros(self.shape, np.float32)
        fine = cv2.copyMakeBorder(
            fine, 0, rows * samples - height, 0, columns * samples - width, cv2.BORDER_REPLICATE
        )
        distance = cv2.distanceTransform((fine < _SUBJECT_FROM).view(np.uint8), cv2.DIST_L2, 3)
        side = math.sqrt(width * height)
        away = (distance - np.float32(_MARGIN * side)) / np.float32(_FEATHER * side)
        unlikely = (_SUBJECT_FROM - fine) / np.float32(_SUBJECT_FROM - _DOUBT_FROM)
        lowest = cv2.erode(
            np.minimum(away, unlikely), np.ones((samples, samples), np.uint8), anchor=(0, 0)
        )
        return lowest[::samples, ::samples].clip(0, 1)
