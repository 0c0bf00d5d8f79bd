"""The `filter` method: take fine detail and noise out of the background, for any encoder.

Each pixel moves towards a blurred copy, but by no more than a limit. The limit is zero on the
subject, whose pixels stay exact. It is small everywhere, so strong edges such as print survive.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from salstream.effects.bits.background import Blocks
from salstream.media.picture import Picture

_LIMIT = 16  # levels out of 255, at strength 1
_SIGMA = 1.0  # pixels, at strength 1 and 480p
_PIXELS_480P = 854 * 480


def smoothed(picture: Picture, background: Blocks, block: int, strength: float) -> Picture:
    """A copy of `picture`, or the picture itself if it has no background."""
    if not background.any():
        return picture
    width, height = picture.size
    sigma = _SIGMA * math.sqrt(strength) * (width * height / _PIXELS_480P) ** 0.25
    limits = background * (_LIMIT * strength * 2 ** (picture.depth_bits - 8))
    limits = np.rint(limits).astype(picture.planes[0].dtype)
    out = picture.blank(width, height)
    enlarged: dict[int, np.ndarray] = {}
    for plane, target, shrink in zip(picture.planes, out.planes, picture.steps, strict=True):
        if shrink not in enlarged:
            enlarged[shrink] = _enlarged(limits, block // shrink)
        limit = enlarged[shrink][: plane.shape[0], : plane.shape[1]]
        side = 2 * math.ceil(2 * sigma / shrink) + 1
        cv2.GaussianBlur(plane, (side, side), sigma / shrink, target)
        cv2.max(target, cv2.subtract(plane, limit), target)
        cv2.min(target, cv2.add(plane, limit), target)
    return replace(picture, av=out.av, shared=False)


def _enlarged(limits: np.ndarray, block: int) -> np.ndarray:
    """Interpolated between the blocks' corners, each the lowest of the blocks that meet there.

    Interpolating between their centres would let a limit leak into the subject's blocks.
    """
    padded = cv2.copyMakeBorder(limits, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    corners = cv2.erode(padded, np.ones((2, 2), np.uint8))
    return cv2.resize(corners, None, fx=block, fy=block)[block // 2 :, block // 2 :]
