"""A decoded frame, left in its own planes, and the forms of it that others need."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from salstream.media.colour import BT601, FULL_RGB, RGB, Colour, convert
from salstream.media.picture import Picture, Stamp, as_yuv, square_size
from salstream.media.planes import UPRIGHT, Orientation, Plane, depth_bits, planes_of
from salstream.media.rgb import resized, to_rgb

_BEHIND_ALPHA = 128  # a grey that both black and white artwork stand out from


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a source. It never changes, so any thread may use it at any time."""

    av: VideoFrame  # as stored: any pixel format, not yet upright
    colour: Colour
    stamp: Stamp
    orientation: Orientation = UPRIGHT
    pixel_aspect: Fraction = Fraction(1)  # of the upright picture
    alpha: Plane | None = None  # as stored
    still: bool = False

    @classmethod
    def from_array(
        cls, array: Plane, time: float = 0.0, channels: Literal["rgb", "bgr"] = "rgb"
    ) -> Frame:
        """Wrap (H, W) grey or (H, W, 3 or 4) colour, uint8 or uint16. Leave it unchanged after."""
        alpha = None
        if array.ndim == 3 and array.shape[2] == 4:
            array, alpha = array[..., :3], np.ascontiguousarray(array[..., 3])
        deep = array.dtype == np.uint16
        if array.ndim == 2:
            layout, colour = "gray16le" if deep else "gray", replace(FULL_RGB, matrix=BT601)
        else:
            layout, colour = channels + ("48le" if deep else "24"), FULL_RGB
        av = VideoFrame.from_numpy_buffer(np.ascontiguousarray(array), layout)
        return cls(av, colour, Stamp.at(time), alpha=alpha)

    @classmethod
    def from_av(cls, av: VideoFrame, time: float = 0.0) -> Frame:
        """Wrap a frame decoded elsewhere, to be shown at `time` seconds."""
        return cls(av, Colour.of(av), Stamp.at(time), Orientation.of(av))

    @property
    def time(self) -> float:
        """Seconds from the beginning of the source (not of the span)."""
        return self.stamp.seconds

    @property
    def picture_size(self) -> tuple[int, int]:
        """Upright width and height in stored pixels, which need not be square."""
        return self.orientation.size(self.av.width, self.av.height)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows them: upright, in square pixels."""
        return square_size(*self.picture_size, self.pixel_aspect)

    @property
    def nbytes(self) -> int:
        """The memory that the stored pixels take."""
        return sum(plane.buffer_size for plane in self.av.planes)

    def small_rgb(self, width: int, height: int) -> NDArray[np.uint8]:
        """An upright SDR copy, (height, width, 3), averaged down. Transparency shows as grey."""
        size = self.orientation.size(width, height)
        rgb = self.orientation.apply(to_rgb(self.av, self.colour, size))
        if self.alpha is None:
            return rgb
        alpha = self.orientation.apply(resized(self.alpha, size))
        opacity = alpha[..., None] * np.float32(1 / np.iinfo(alpha.dtype).max)
        return ((rgb - np.float32(_BEHIND_ALPHA)) * opacity + _BEHIND_ALPHA + 0.5).astype(np.uint8)

    @cached_property
    def rgb(self) -> NDArray[np.uint8]:
        """The whole picture at `size`: (H, W, 3), upright, SDR, without alpha."""
        size = self.orientation.size(*self.size)
        return self.orientation.apply(to_rgb(self.av, self.colour, size))

    def canvas(self) -> Picture:
        """Writable, upright, 8-bit SDR Y, U and V planes to draw on, new at each call.

        Video gives limited-range yuv420p of even size: an odd size loses its last row or column.
        A still gives full-range yuv444p at its full size, so take the chroma size from the planes.
        """
        av, colour = self.av, self.colour
        layout = "yuv444p" if self.still else "yuv420p"
        if colour.hdr:
            from salstream.media.tonemap import SDR, tone_map

            av, colour = tone_map(av, colour, layout, (av.width, av.height)), SDR
        else:
            colour = replace(colour, matrix=BT601) if self.still else as_yuv(colour)
            av = convert(av, self.colour, layout, colour)
        picture = self._upright(av, colour)
        if not self.still:
            picture = picture.even()
            if colour.full_range:  # limited is what every player and upload site shows right
                return _limited(picture)
        return picture.copy() if picture.shared else picture

    def picture(self) -> Picture:
        """The upright picture at its own size, depth and colour; `copy()` it before writing to it.

        Video gives 4:2:0 or 4:4:4 in 8 or 10 bits, HDR always in 10. RGB gives G, B and R planes
        and grey gives one plane, in 8 or 16 bits. Usually nothing is copied.
        """
        layout = self.av.format
        deep = depth_bits(self.av) > 8 or self.colour.hdr
        if self.colour.matrix == RGB:
            name = "gbrp16le" if deep else "gbrp"
        elif len(layout.components) < 3:
            name = "gray16le" if deep else "gray"
        else:
            chroma = "420" if layout.chroma_width(4) == layout.chroma_height(4) == 2 else "444"
            name = f"yuv{chroma}p10le" if deep else f"yuv{chroma}p"
        return self._upright(convert(self.av, self.colour, name, self.colour), self.colour)

    def with_pixels(self, array: Plane, channels: Literal["rgb", "bgr"] = "rgb") -> Picture:
        """An upright grey, colour or colour-and-alpha array as a picture at this frame's time.

        At `picture_size` it takes this frame's pixel shape; at any other size, square pixels.
        """
        picture = Frame.from_array(array, channels=channels).picture()
        aspect = self.pixel_aspect if picture.size == self.picture_size else Fraction(1)
        return replace(picture, stamp=self.stamp, pixel_aspect=aspect)

    def _upright(self, av: VideoFrame, colour: Colour) -> Picture:
        if self.orientation:
            av = self.orientation.copy(av)
        alpha = None if self.alpha is None else self.orientation.apply(self.alpha)
        return Picture(av, colour, self.stamp, self.pixel_aspect, alpha, shared=av is self.av)


def _limited(picture: Picture) -> Picture:
    """Full-range 8-bit YUV in limited range. swscale takes five times as long."""
    out = picture.blank(*picture.size).av
    for index, (plane, target) in enumerate(zip(picture.planes, planes_of(out), strict=True)):
        scale, offset = (224 / 255, 128 * 31 / 255) if index else (219 / 255, 16)
        cv2.convertScaleAbs(plane, target, scale, offset)
    return replace(picture, av=out, colour=replace(picture.colour, full_range=False), shared=False)


def alpha_of(av: VideoFrame) -> Plane | None:
    """The alpha of a decoded frame, if its pixel format has one."""
    layout = av.format
    if not layout.has_palette and not any(part.is_alpha for part in layout.components):
        return None
    if layout.is_planar and depth_bits(av) == 8:
        return planes_of(av)[-1]
    return np.ascontiguousarray(av.to_ndarray(format="rgba", threads=1)[..., 3])
