"""What every opened still offers: it is a video of one frame."""

import struct
from abc import abstractmethod
from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
from PIL import Image

from salstream.errors import InputError
from salstream.media.frame import Frame
from salstream.media.planes import Plane
from salstream.media.reading.source import Info, Source

MAX_STILL_PIXELS = 250_000_000
MAX_STILL_SIDE = 65_500
PART_MISSING = "the image is cut short or damaged, and part of it is missing"

# What Pillow and libheif raise on a malformed file.
MALFORMED = (
    OSError, SyntaxError, ValueError, EOFError, IndexError, KeyError, TypeError, RuntimeError,
    ArithmeticError, struct.error,
)  # fmt: skip


class StillSource(Source):
    """`size` is upright."""

    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    lossless = False

    def __init__(self, path: Path, size: tuple[int, int], codec: str, alpha: bool) -> None:
        self.path, self.damage = path, []
        self.info = Info(size, still=True, frame_count=1, alpha=alpha, codec=codec)
        self.exif = Image.Exif()
        self.notes: list[str] = []  # what the file holds that `pixels` does not, a line each

    @abstractmethod
    def pixels(self, indices: bool = False) -> Plane:
        """Upright grey, RGB or RGBA, as uint8, uint16 or (grey only) float32.

        With `indices`, a palette of colours is read as labels: 1 wherever the index is not 0.
        """

    def frames(self, stop: Event | None = None, *, rough: bool = False) -> Generator[Frame]:
        pixels = self.pixels()
        if pixels.dtype.kind == "f":
            pixels = (np.nan_to_num(pixels).clip(0, 1) * 65535 + 0.5).astype(np.uint16)
        yield replace(Frame.from_array(pixels), still=True)


def too_damaged(path: Path) -> InputError:
    return InputError(f"{path} is too damaged to read")


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is past the limit for stills: {MAX_STILL_PIXELS // 10**6} megapixels, "
        f"{MAX_STILL_SIDE} pixels a side"
    )
