"""What a picture's numbers mean, and conversion between pixel formats."""

import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import ArrayLike, NDArray

from salstream.media.planes import layout_of

# Code points of ITU-T H.273, which FFmpeg uses too.
RGB, BT709, UNSPECIFIED, BT601, BT2020 = 0, 1, 2, 6, 9
SRGB, PQ, HLG = 13, 16, 18
LIMITED_RANGE, FULL_RANGE = 1, 2

# Matrix: swscale's name for it, and the weights of red and blue in luma.
_MATRICES = {
    BT709: ("itu709", 0.2126, 0.0722),
    4: ("fcc", 0.30, 0.11),
    5: ("itu601", 0.299, 0.114),
    BT601: ("itu601", 0.299, 0.114),
    7: ("smpte240m", 0.212, 0.087),
    BT2020: ("bt2020", 0.2627, 0.0593),
}
_RESERVED = (0, 3)

PRECISE = (
    Interpolation.BICUBIC
    | Interpolation.ACCURATE_RND
    | Interpolation.FULL_CHR_H_INT
    | Interpolation.FULL_CHR_H_INP
)


def usual_matrix(width: int, height: int) -> int:
    """What players assume of an untagged video: BT.709 from 720p up, BT.601 below."""
    return BT709 if max(width, height) >= 1280 or min(width, height) > 576 else BT601


@dataclass(frozen=True)
class Colour:
    """Colour tags. The matrix is always known; `guessed` says that the file did not name it."""

    matrix: int = BT709
    full_range: bool = False
    primaries: int = BT709
    transfer: int = BT709
    guessed: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> Colour:
        primaries, transfer = (
            UNSPECIFIED if tag in _RESERVED else tag
            for tag in (frame.color_primaries, frame.color_trc)
        )
        layout = frame.format
        if layout.is_rgb or layout.has_palette or layout.is_bayer:
            return cls(RGB, True, primaries, transfer)
        full_range = frame.color_range == FULL_RANGE or layout.name.startswith("yuvj")
        if len(layout.components) < 3:
            full_range = frame.color_range != LIMITED_RANGE
        if frame.colorspace in _MATRICES:
            return cls(frame.colorspace, full_range, primaries, transfer)
        if transfer in (PQ, HLG) or primaries == BT2020:
            return cls(BT2020, full_range, primaries, transfer)
        return cls(usual_matrix(frame.width, frame.height), full_range, primaries, transfer, True)

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def range_tag(self) -> int:
        return FULL_RANGE if self.full_range else LIMITED_RANGE

    def rgb_to_yuv(self) -> NDArray[np.float64]:
        """The 3x3 matrix from R'G'B' in [0, 1] to Y' in [0, 1] and chroma in [-0.5, 0.5]."""
        _, red, blue = _MATRICES[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        unit = np.eye(3)
        return np.array([luma, (unit[2] - luma) / (2 - 2 * blue), (unit[0] - luma) / (2 - 2 * red)])

    def rgb(self, planes: Sequence[NDArray[np.uint8]]) -> NDArray[np.uint8]:
        """(H, W, 3) RGB from 8-bit Y, U and V planes of one size."""
        return np.asarray(cv2.transform(cv2.merge(planes), _yuv_to_rgb(self)), np.uint8)

    @property
    def _levels(self) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
        """The span and the zero of 8-bit Y, U and V."""
        if self.full_range:
            return (255, 255, 255), (0, 128, 128)
        return (219, 224, 224), (16, 128, 128)

    def yuv(self, rgb: ArrayLike) -> NDArray[np.uint8]:
        """The 8-bit Y, U and V that show RGB colours (..., 3) given from 0 to 255."""
        scale, zero = self._levels
        values = np.asarray(rgb) / 255 @ self.rgb_to_yuv().T * scale + zero
        return np.clip(np.rint(values), 0, 255).astype(np.uint8)


@cache  # each frame brings an equal colour of its own
def rgb_to_levels(colour: Colour) -> NDArray[np.float64]:
    """The 3x4 affine map from RGB, 0 to 255, to 8-bit Y, U and V."""
    scale, zero = colour._levels
    return np.column_stack([np.diag(scale) @ colour.rgb_to_yuv() / 255, zero])


@cache
def _yuv_to_rgb(colour: Colour) -> NDArray[np.float64]:
    scale, zero = colour._levels
    matrix = np.linalg.inv(colour.rgb_to_yuv()) * 255 / scale
    return np.column_stack([matrix, -matrix @ zero])


FULL_RGB = Colour(RGB, True, BT709, SRGB)


@lru_cache(maxsize=16)
def _reformatter(thread: int, job: Hashable) -> VideoReformatter:
    """Setting one up can cost as much as using it, and it serves one thread at a time."""
    return VideoReformatter()


def convert(
    frame: VideoFrame,
    colour: Colour,
    layout: str,
    to: Colour,
    size: tuple[int, int] | None = None,
    interpolation: Interpolation = PRECISE,
) -> VideoFrame:
    """Change pixel format, matrix, range or size. Gives `frame` itself if nothing changes."""
    width, height = size or (frame.width, frame.height)
    if (layout, width, height, to.matrix, to.full_range) == (
        layout_of(frame), frame.width, frame.height, colour.matrix, colour.full_range,
    ):  # fmt: skip
        return frame
    job = frame.format.name, frame.width, frame.height, colour, layout, to, size, interpolation
    return _reformatter(threading.get_ident(), job).reformat(
        frame,
        width,
        height,
        layout,
        src_colorspace=_MATRICES.get(colour.matrix, _MATRICES[BT709])[0],
        dst_colorspace=_MATRICES.get(to.matrix, _MATRICES[BT709])[0],
        src_color_range=colour.range_tag,
        dst_color_range=to.range_tag,
        interpolation=interpolation,
        threads=1,
    )
