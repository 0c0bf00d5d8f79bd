"""Resizing whose cost hardly depends on the larger of the two sizes."""

import cv2
import numpy as np

Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # x, y, width, height


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    """Average when shrinking and interpolate when growing. The same size gives `image` itself."""
    width, height = size_of(image)
    if (width, height) == size:
        return image
    shrinking = width >= size[0] and height >= size[1]
    if not shrinking and max(width / size[0], height / size[1]) > 2:
        return resize(resize(image, (min(width, size[0]), min(height, size[1]))), size)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def shrink_quickly(image: np.ndarray, size: Size) -> np.ndarray:
    """Like `resize`, but each pixel averages at most sixteen of the source's."""
    width, height = size_of(image)
    if (width, height) == size:
        return image
    if width < 2 * size[0] or height < 2 * size[1]:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    if width < 4 * size[0] and height < 4 * size[1]:
        even = image[: height & ~1, : width & ~1]
        return cv2.resize(resize(even, (width // 2, height // 2)), size)
    return resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size)


def scale_box(box: Box, source: Size, target: Size) -> Box:
    """The same part of the picture at another size: at least one pixel, and inside the frame."""
    x, y, width, height = box
    spans = []
    for start, length, old, new in zip((x, y), (width, height), source, target, strict=True):
        first = min(round(start * new / old), new - 1)
        spans.append((first, max(1, round((start + length) * new / old) - first)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
