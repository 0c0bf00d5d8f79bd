"""An upright picture in planes: what effects work on and writers take."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from salstream.media.colour import BT709, RGB, Colour, convert
from salstream.media.planes import UPRIGHT, Plane, depth_bits, layout_of, planes_of
from salstream.media.rgb import to_rgb


@dataclass(frozen=True)
class Stamp:
    """When a frame is shown, from the beginning of its source, in ticks of `time_base`."""

    pts: int = 0
    time_base: Fraction = Fraction(1, 90_000)
    duration: int = 0  # 0: unknown

    @classmethod
    def at(cls, seconds: float) -> Stamp:
        return cls(round(seconds / cls.time_base))

    @property
    def seconds(self) -> float:
        return self.pts * self.time_base.numerator / self.time_base.denominator


@dataclass(frozen=True, eq=False)
class Picture:
    """Planar pixels with their meaning and their time.

    `av` is yuv420p or yuv444p (Y, U, V), gbrp (G, B, R) or gray, in 8 bits or more. Its own tags
    and timestamps count for nothing; its side data reaches the encoder if no conversion is needed.
    """

    av: VideoFrame
    colour: Colour
    stamp: Stamp
    pixel_aspect: Fraction = Fraction(1)  # width of a pixel over its height
    alpha: Plane | None = None  # (height, width), straight, over the whole range of its type
    shared: bool = False  # the pixels are the decoder's: read-only until `copy()`

    @cached_property
    def planes(self) -> tuple[Plane, ...]:
        """Views of the pixels. Rows may be padded, and 4:2:0 chroma sizes round up."""
        planes = planes_of(self.av)
        for plane in planes if self.shared else ():
            plane.flags.writeable = False
        return planes

    @property
    def size(self) -> tuple[int, int]:
        return self.av.width, self.av.height

    @property
    def display_size(self) -> tuple[int, int]:
        return square_size(*self.size, self.pixel_aspect)

    @property
    def layout(self) -> str:
        return layout_of(self.av)

    @property
    def steps(self) -> tuple[int, ...]:
        """For each plane, how many pixels along a side share one of its samples."""
        return (1, 2, 2) if "420" in self.layout else (1,) * len(self.planes)

    @property
    def depth_bits(self) -> int:
        return depth_bits(self.av)

    def copy(self) -> Picture:
        """The same picture in writable planes of its own."""
        return replace(self, av=UPRIGHT.copy(self.av), shared=False)

    def blank(self, width: int, height: int) -> Picture:
        """Unset planes of another size to fill, with square pixels and this colour and time."""
        return Picture(VideoFrame(width, height, self.layout), self.colour, self.stamp)

    def cropped(self, x: int, y: int, width: int, height: int) -> Picture:
        """A copy of a rectangle. In 4:2:0, an odd `x` or `y` moves the colour by one pixel."""
        out = self.blank(width, height)
        for plane, target, step in zip(self.planes, out.planes, self.steps, strict=True):
            target[...] = plane[y // step :, x // step :][: target.shape[0], : target.shape[1]]
        alpha = None if self.alpha is None else self.alpha[y : y + height, x : x + width]
        return replace(out, pixel_aspect=self.pixel_aspect, alpha=alpha)

    def even(self) -> Picture:
        """Without the last row or column of an odd size. A size of 1 is stretched to 2."""
        width, height = (max(2, side & ~1) for side in self.size)
        if min(self.size) == 1:
            return self.converted(self.layout, size=(width, height))
        return self if (width, height) == self.size else self.cropped(0, 0, width, height)

    def converted(
        self, layout: str, colour: Colour | None = None, size: tuple[int, int] | None = None
    ) -> Picture:
        """The same in another planar format, matrix or range; with `size`, in square pixels."""
        colour = colour or self.colour
        av = convert(self.av, self.colour, layout, colour, size)
        alpha = self.alpha
        if alpha is not None and size not in (None, self.size):
            alpha = cv2.resize(alpha, size, interpolation=cv2.INTER_AREA)
        aspect = Fraction(1) if size else self.pixel_aspect
        return Picture(av, colour, self.stamp, aspect, alpha, self.shared and av is self.av)

    def with_alpha(self, matte: NDArray[np.uint8]) -> Picture:
        """See-through wherever a (height, width) matte or the picture's own alpha says so."""
        if self.alpha is None:
            return replace(self, alpha=matte)
        both = self.alpha * (matte * np.float32(1 / 255)) + np.float32(0.5)
        return replace(self, alpha=both.astype(self.alpha.dtype))

    def flattened(self, grey: int) -> Picture:
        """Without alpha: laid over a background of one grey, from 0 to 255."""
        if self.alpha is None:
            return self
        out = replace(self.blank(*self.size), pixel_aspect=self.pixel_aspect)
        opacity = self.alpha * np.float32(1 / np.iinfo(self.alpha.dtype).max)
        if self.colour.matrix == RGB:
            levels = [grey * ((1 << self.depth_bits) - 1) / 255] * 3
        else:
            levels = [int(level) << self.depth_bits - 8 for level in self.colour.yuv([grey] * 3)]
        for plane, target, level in zip(self.planes, out.planes, levels, strict=False):
            weight = cv2.resize(opacity, plane.shape[::-1], interpolation=cv2.INTER_AREA)
            target[...] = (plane - np.float32(level)) * weight + np.float32(level + 0.5)
        return out

    def sdr(self) -> Picture:
        """Tone-mapped to 8 bits if HDR, otherwise itself."""
        if not self.colour.hdr:
            return self
        from salstream.media.tonemap import SDR, tone_map  # numba is slow to import

        layout = "yuv420p" if "420" in self.layout else "yuv444p"
        av = tone_map(self.av, self.colour, layout, self.size)
        return replace(self, av=av, colour=SDR, shared=False)

    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3) SDR in square pixels, without alpha."""
        return to_rgb(self.av, self.colour, self.display_size)


def square_size(width: int, height: int, pixel_aspect: Fraction) -> tuple[int, int]:
    """The size a player shows: the height stays and the width is stretched."""
    return max(1, round(width * pixel_aspect)), height


def as_yuv(colour: Colour) -> Colour:
    """The colour itself, or for RGB the tags it gets as video."""
    if colour.matrix != RGB:
        return colour
    return replace(colour, matrix=BT709, full_range=False)
