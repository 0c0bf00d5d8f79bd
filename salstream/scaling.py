"""Resizing whose cost hardly depends on the larger of the two sizes."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from salstream.jit import kernel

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
    """Like `resize` for uint8, but each pixel averages four of the source's rows at most."""
    width, height = size_of(image)
    if (width, height) == size:
        return image
    if width < 2 * size[0] or height < 2 * size[1]:
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    assert image.dtype == np.uint8
    channels = image.size // (width * height)
    if not image[0].flags.c_contiguous or image.strides[0] < 0:
        image = np.ascontiguousarray(image)
    # Decoders pad their rows, and so does a slice. This view spans the padding without a copy.
    stride = image.strides[0]
    flat = as_strided(image, [(height - 1) * stride + width * channels], [1], writeable=False)
    span = min(round(width / size[0]), 32)  # or the sums would overflow
    pooled = np.empty((size[1], *image.shape[1:]), np.uint8)
    sums = np.empty((2, (width + span) * channels), np.uint16)
    _pool(flat, height, stride, span, channels, *sums, pooled.reshape(size[1], -1))
    return cv2.resize(pooled, size, interpolation=cv2.INTER_LINEAR)


@kernel
def _pool(
    flat: np.ndarray,
    height: int,
    stride: int,
    span: int,
    channels: int,
    columns: np.ndarray,
    boxes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Average four rows spread over each row of `out`, and `span` pixels around each place."""
    count, reach = out.shape[1], span // 2 * channels
    middle, scale = columns[reach:], np.uint16(65535 // (8 * span) + 1)
    for y in range(len(out)):
        a = flat[(8 * y + 1) * height // (8 * len(out)) * stride :]
        b = flat[(8 * y + 3) * height // (8 * len(out)) * stride :]
        c = flat[(8 * y + 5) * height // (8 * len(out)) * stride :]
        d = flat[(8 * y + 7) * height // (8 * len(out)) * stride :]
        for x in range(count):
            middle[x] = np.uint16(a[x]) + b[x] + c[x] + d[x]
        for x in range(reach):
            columns[x], middle[count + x] = middle[x % channels], middle[count + x - channels]
        # An even span ends halfway through a pixel on both sides.
        ends, right = np.uint16(1 + span % 2), columns[2 * reach :]
        for x in range(count):
            boxes[x] = (columns[x] + right[x]) * ends + 4 * span
        for offset in range(channels, 2 * reach, channels):
            shifted = columns[offset:]
            for x in range(count):
                boxes[x] += 2 * shifted[x]
        line = out[y]
        for x in range(count):
            line[x] = min(np.uint16(np.uint32(boxes[x]) * scale >> 16), np.uint16(255))


def scale_box(box: Box, source: Size, target: Size) -> Box:
    """The same part of the picture at another size: at least one pixel, and inside the frame."""
    x, y, width, height = box
    spans = []
    for start, length, old, new in zip((x, y), (width, height), source, target, strict=True):
        first = min(round(start * new / old), new - 1)
        spans.append((first, max(1, round((start + length) * new / old) - first)))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
