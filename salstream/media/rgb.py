"""Any frame as an SDR RGB array of a chosen size."""

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation
from numpy.typing import NDArray

from salstream.media.colour import FULL_RGB, PRECISE, RGB, Colour, convert
from salstream.media.planes import Plane, layout_of, planes_of

_PLANAR_BYTES = "yuv420p", "yuv422p", "yuv444p"


def to_rgb(frame: VideoFrame, colour: Colour, size: tuple[int, int]) -> NDArray[np.uint8]:
    """A new (height, width, 3) array. A smaller size is averaged down."""
    smaller = size[0] < frame.width
    interpolation = Interpolation.AREA if smaller else Interpolation.BILINEAR
    if colour.hdr:
        from salstream.media.tonemap import SDR, tone_map  # numba is slow to import

        layout = "yuv444p" if smaller else "yuv420p"
        frame, colour = tone_map(frame, colour, layout, size, interpolation), SDR
    if colour.matrix != RGB and _has_fast_path(frame, size):
        packed = convert(frame, colour, "rgb24", FULL_RGB, size, interpolation)
        return np.ascontiguousarray(packed.to_ndarray(), np.uint8)
    if colour.matrix != RGB and layout_of(frame) in _PLANAR_BYTES and frame.width >= 2 * size[0]:
        from salstream.scaling import shrink_quickly  # numba again

        return colour.rgb([shrink_quickly(plane, size) for plane in planes_of(frame)])
    if colour.matrix != RGB:  # several times faster than swscale's own way with full chroma
        return colour.rgb(planes_of(convert(frame, colour, "yuv444p", colour, size, interpolation)))
    if frame.format.name not in ("rgb24", "bgr24"):
        frame = convert(frame, colour, "rgb24", FULL_RGB, interpolation=PRECISE)
    pixels = resized(frame.to_ndarray(), size)
    if frame.format.name == "bgr24":
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    return np.asarray(pixels, np.uint8)


def _has_fast_path(frame: VideoFrame, size: tuple[int, int]) -> bool:
    """swscale has vector code for plain video at its own size, and is right to three levels."""
    plain = layout_of(frame) == "yuv420p" and size == (frame.width, frame.height)
    return plain and size[0] % 2 == size[1] % 2 == 0


def resized(pixels: Plane, size: tuple[int, int]) -> Plane:
    """A copy by area averaging, which OpenCV does fastest for exact halves."""
    height, width = pixels.shape[:2]
    halves = width % 2 == height % 2 == 0
    if halves and ((width, height) == (4 * size[0], 4 * size[1]) or width > 4 * size[0]):
        half = cv2.resize(pixels, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        return resized(half, size)
    larger = size[0] > width
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR if larger else cv2.INTER_AREA)
