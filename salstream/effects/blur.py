"""The background of a frame, blurred with the subject left out of it."""

import cv2
import numpy as np

_LONG_SIDE = 128  # nothing finer survives the blur
_SIGMA = 2.2  # 22 pixels at 720p: no face or print can be made out
_SUBJECT_FROM = 0.15
_SUBJECT_WEIGHT = 1e-4


def blurred_background(small_rgb: np.ndarray, small_map: np.ndarray) -> np.ndarray:
    """A tiny RGB picture of the background, to be stretched over the frame.

    A plain blur smears the subject's colours into a halo around it. Here each pixel is a weighted
    mean in which the subject, with a margin, counts only where there is nothing else nearby.
    """
    rows, columns = small_map.shape
    scale = _LONG_SIDE / max(rows, columns)
    size = max(round(columns * scale), 1), max(round(rows * scale), 1)
    rgb = cv2.resize(cv2.blur(small_rgb, (3, 3)), size)
    subject = (cv2.resize(small_map, size) > _SUBJECT_FROM).view(np.uint8)
    near = cv2.dilate(subject, np.ones((3, 3), np.uint8))
    weight = np.where(near, np.float32(_SUBJECT_WEIGHT), np.float32(1))
    total = _spread(weight)
    means = [cv2.divide(_spread(rgb[..., channel] * weight), total) for channel in range(3)]
    return cv2.convertScaleAbs(cv2.merge(means))


def _spread(image: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(image, (15, 15), _SIGMA)
