"""Resizing whose cost hardly depends on the larger of the two sizes."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from salstream.jit import kernel

type Size = tuple[int, int]  # width, height
type Box = tuple[int, int, int, int]  # x, y, width, height
_PARTS = 64  # that a box is measured in, at most: 64 × 4 rows × 255 fits 16 bits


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
    """Like `resize` for uint8, but each pixel averages four of the source's rows at most."""
    width, height = size_of(image)
    if (width, height) == size:
        return image
    if width < 2 * size[0] or height < 2 * size[1]:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    assert image.dtype == np.uint8
    if width > _PARTS * size[0]:
        return shrink_quickly(image[:, ::2], size)
    channels = image.size // (width * height)
    assert channels <= 4
    if not image[0].flags.c_contiguous or image.strides[0] < 0:
        image = np.ascontiguousarray(image)
    # Decoders pad their rows, and so does a slice. This view spans the padding without a copy.
    stride = image.strides[0]
    flat = as_strided(image, [(height - 1) * stride + width * channels], [1], writeable=False)
    small = np.empty((size[1], size[0], *image.shape[2:]), np.uint8)
    columns, boxes = _row(width, channels), _row(size[0], channels)
    spare = np.zeros(width + 2, np.uint64)
    _pool(flat, height, stride, *_boxes(width, size[0], channels), *columns, spare, *boxes,
          small.reshape(size[1], -1))  # fmt: skip
    return small


def _row(width: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """A row of 16-bit values, and a view in which a pixel's channels start one 64-bit word."""
    values = np.zeros(width * channels + 4, np.uint16)
    return values[:-4], np.ndarray(width, np.uint64, values.data, strides=[2 * channels])


@lru_cache(maxsize=16)
def _boxes(width: int, count: int, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `count` boxes ends, and what turns the sum over it into a mean.

    An end is a pixel's number and two weights: its parts after the end, and before it.
    """
    parts = _PARTS * count // width
    places = np.arange(count + 1) * width * parts // count
    pixels, before = np.divmod(places[1:], parts)
    ends = np.column_stack([pixels, parts - before, before]).astype(np.uint64)
    return ends, np.repeat(0.25 / np.diff(places), channels).astype(np.float32)


@kernel
def _pool(
    flat: np.ndarray,
    height: int,
    stride: int,
    ends: np.ndarray,
    scales: np.ndarray,
    columns: np.ndarray,
    column_words: np.ndarray,
    totals: np.ndarray,
    boxes: np.ndarray,
    box_words: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sum four rows spread over each row of `out`, then each box along it.

    One addition of words serves all channels. The running totals carry from one channel into the
    next, but their differences do not, because the sum over a box fits 16 bits.
    """
    for y in range(len(out)):
        a = flat[(8 * y + 1) * height // (8 * len(out)) * stride :]
        b = flat[(8 * y + 3) * height // (8 * len(out)) * stride :]
        c = flat[(8 * y + 5) * height // (8 * len(out)) * stride :]
        d = flat[(8 * y + 7) * height // (8 * len(out)) * stride :]
        for x in range(len(columns)):
            columns[x] = np.uint16(a[x]) + b[x] + c[x] + d[x]
        total = start = np.uint64(0)
        for x in range(len(column_words)):
            total += column_words[x]
            totals[x + 1] = total
        for x in range(len(ends)):
            at = ends[x, 0]
            end = totals[at] * ends[x, 1] + totals[at + np.uint64(1)] * ends[x, 2]
            box_words[x], start = end - start, end
        for x in range(len(boxes)):
            out[y, x] = np.int32(np.float32(np.int32(boxes[x])) * scales[x] + np.float32(0.5))


def scale_box(box: Box, source: Size, target: Size) -> Box:
    """The same part of the picture at another size: at least one pixel, and inside the frame."""
    x, y, width, height = box
    spans = []
    for start, length, old, new in zip((x, y), (width, height), source, target, strict=True):
        first = min(round(start * new / old), new - 1)
        spans.append((first, max(1, round((start + length) * new / old) - first)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
