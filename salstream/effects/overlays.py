"""The views that lay colour over the frame. Each gives a small layer for `paint` to enlarge."""

from typing import NamedTuple

import cv2
import numpy as np

from salstream.saliency.result import Saliency

_LEVELS = np.linspace(0, 1, 256)
_OUTLINE_STEPS_PER_PIXEL = 32


class Layer(NamedTuple):
    """`rgb` is (h, w, 3) uint8. `keep` is uint8 of any size, 255 where the frame shows through."""

    rgb: np.ndarray
    keep: np.ndarray


def _keep_table(opacity: np.ndarray) -> np.ndarray:
    return np.rint(255 * (1 - opacity)).astype(np.uint8)


def _plain(*rgb: int) -> np.ndarray:
    return np.array([[rgb]], np.uint8)


def _ramp(*stops: tuple[int, int, int]) -> np.ndarray:
    """A colour map for OpenCV that passes through evenly spaced RGB `stops`."""
    places = np.linspace(0, 1, len(stops))
    channels = [np.interp(_LEVELS, places, channel) for channel in zip(*stops, strict=True)]
    return np.rint(np.dstack(channels)).astype(np.uint8).reshape(256, 1, 3)


# Lightness rises all the way, so the order also reads without colour vision.
_HEAT = _ramp((10, 10, 60), (110, 20, 160), (225, 50, 90), (255, 140, 20), (255, 235, 60))
_HEAT_KEEP = _keep_table(np.interp(_LEVELS, [0, 0.3, 1], [0.35, 0.48, 0.5]))
_SPOTLIGHT_KEEP = _keep_table(np.interp(_LEVELS, [0.25, 0.75], [0.75, 0]))
_OUTLINE_PIXELS = np.abs(np.arange(256) - 128) / _OUTLINE_STEPS_PER_PIXEL
_OUTLINE_KEEP = _keep_table(np.interp(_OUTLINE_PIXELS, [0.35, 0.75], [1, 0]))


def levels(small_map: np.ndarray) -> np.ndarray:
    """A float map as uint8."""
    return cv2.convertScaleAbs(small_map, alpha=255)


def heat(small_map: np.ndarray) -> np.ndarray:
    """A float map as RGB, from dark blue to yellow."""
    return cv2.applyColorMap(levels(small_map), _HEAT)


def heatmap(saliency: Saliency) -> Layer:
    return Layer(heat(saliency.small), cv2.LUT(levels(saliency.small), _HEAT_KEEP))


def spotlight(saliency: Saliency) -> Layer:
    soft = cv2.GaussianBlur(levels(saliency.small), (7, 7), 0)
    return Layer(_plain(0, 0, 0), cv2.LUT(soft, _SPOTLIGHT_KEEP))


def outline(saliency: Saliency) -> Layer:
    """A line of even width where the map crosses one half, however gently it does so."""
    subject = (saliency.small > 0.5).view(np.uint8)
    inside, outside = (
        np.minimum(cv2.distanceTransform(side, cv2.DIST_L2, 3), 8)
        for side in (subject, 1 - subject)
    )
    distance = cv2.GaussianBlur(inside - outside, (7, 7), 0)
    steps = np.clip(distance * _OUTLINE_STEPS_PER_PIXEL + 128.5, 0, 255).astype(np.uint8)
    return Layer(_plain(255, 235, 60), cv2.LUT(cv2.resize(steps, None, fx=2, fy=2), _OUTLINE_KEEP))


def superpixels(saliency: Saliency) -> Layer:
    """The borders between regions, in the heat colour of the map there."""
    # Neighbours' ids never differ by a multiple of 2**16.
    ids = saliency.labels.astype(np.uint16)
    labels = cv2.resize(ids, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    highest = cv2.dilate(labels, np.ones((2, 2), np.uint8))
    lowest = cv2.erode(labels, np.ones((2, 2), np.uint8))
    keep = cv2.compare(highest, lowest, cv2.CMP_EQ)
    return Layer(heat(0.2 + 0.8 * saliency.small), cv2.max(keep, 40))
