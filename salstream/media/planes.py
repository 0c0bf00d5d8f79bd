"""A frame's planes as arrays, and turning them upright."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

type Plane = NDArray[Any]  # uint8, or uint16 for more than 8 bits


def depth_bits(frame: VideoFrame) -> int:
    return frame.format.components[0].bits


def layout_of(frame: VideoFrame) -> str:
    """The pixel format, without the `j` by which some name their range."""
    return frame.format.name.replace("yuvj", "yuv")


def padded_planes(frame: VideoFrame) -> tuple[Plane, ...]:
    """Contiguous views of a planar frame, with the padding that ends each row."""
    dtype = np.uint8 if depth_bits(frame) <= 8 else np.uint16
    return tuple(
        np.asarray(memoryview(plane)).reshape(-1, plane.line_size).view(dtype)
        for plane in frame.planes
    )


def planes_of(frame: VideoFrame) -> tuple[Plane, ...]:
    """Views of a planar frame's pixels."""
    padded = zip(padded_planes(frame), frame.planes, strict=True)
    return tuple(rows[: plane.height, : plane.width] for rows, plane in padded)


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to show a stored picture: transpose first, then mirror."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> Orientation:
        data = frame.side_data.get("DISPLAYMATRIX")
        if data is None:
            return cls()
        # The stored point (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(data), np.int32)[:5].tolist()
        if abs(b) + abs(c) > abs(a) + abs(d):
            return cls(True, c < 0, b < 0)
        return cls(False, a < 0, d < 0)

    def __bool__(self) -> bool:
        return self.transpose or self.mirror_x or self.mirror_y

    def size(self, width: int, height: int) -> tuple[int, int]:
        """Upright size from stored size, or the reverse."""
        return (height, width) if self.transpose else (width, height)

    def apply(self, stored: Plane, out: Plane | None = None) -> Plane:
        if self.transpose:
            stored = out = cv2.transpose(stored, out)
        if self.mirror_x or self.mirror_y:
            axis = -1 if self.mirror_x and self.mirror_y else int(self.mirror_x)
            return cv2.flip(stored, axis, out)
        if out is not None and out is not stored:
            out[...] = stored
            return out
        return stored

    def copy(self, frame: VideoFrame) -> VideoFrame:
        """An upright copy of a planar frame whose chroma is subsampled alike both ways."""
        upright = VideoFrame(*self.size(frame.width, frame.height), layout_of(frame))
        for stored, out in zip(planes_of(frame), planes_of(upright), strict=True):
            self.apply(stored, out)
        return upright


UPRIGHT = Orientation()
