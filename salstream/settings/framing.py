"""The options that say what shape a crop has and how it is filled."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, Self, get_args

from salstream.errors import UsageError

Fit = Literal["crop", "pad", "split"]
type AspectLike = str | float | Fraction | tuple[float, float]
type SizeLike = str | tuple[int, int]

MAX_ZOOM = 8
MAX_ASPECT = 20
MAX_SIDE = 8192

_NUMBER = r"(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})"
_ASPECT = re.compile(rf"{_NUMBER}(?:\s*[:x×/]\s*{_NUMBER})?", re.ASCII)
_SIZE = re.compile(r"(\d{1,9})\s*[x×:*]\s*(\d{1,9})", re.ASCII)
_NAMED_UP_TO = 32  # 0.5625 is called 9x16, but 1.91 is not called 191x100


@dataclass(frozen=True)
class Aspect:
    """Width over height, and how it is written in a file's name."""

    ratio: float
    label: str

    def __str__(self) -> str:
        return self.label.replace("x", ":")

    @classmethod
    def parse(cls, value: AspectLike) -> Self:
        """From `9:16`, `9x16`, `9/16`, `0.5625`, a number or a (width, height) pair."""
        text = ":".join(map(str, value)) if isinstance(value, tuple) else str(value)
        match = _ASPECT.fullmatch(text.strip().lower())
        width, height = (Fraction(match[1]), Fraction(match[2] or 1)) if match else (0, 0)
        if not match or not width or not height:
            raise UsageError(
                f"{text!r} is not an aspect: give width:height above zero, such as 9:16 or 0.5625"
            )
        ratio = Fraction(width) / height
        if not Fraction(1, MAX_ASPECT) <= ratio <= MAX_ASPECT:
            raise UsageError(f"aspect {text} is too thin: give 1:{MAX_ASPECT} to {MAX_ASPECT}:1")
        near = ratio.limit_denominator(_NAMED_UP_TO)
        if not match[2] and math.isclose(near, ratio, rel_tol=1e-9) and near.numerator < 40:
            width, height = near.numerator, near.denominator
        return cls(float(ratio), f"{float(width):g}x{float(height):g}")


def parse_size(value: SizeLike) -> tuple[int, int]:
    """Width and height from `1080x1920` or a pair."""
    text = "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    match = _SIZE.fullmatch(text.strip().lower())
    if not match or not all(2 <= int(side) <= MAX_SIDE for side in match.groups()):
        raise UsageError(
            f"{text!r} is not a size: give WIDTHxHEIGHT, such as 1080x1920, "
            f"from 2 to {MAX_SIDE} pixels a side"
        )
    return int(match[1]), int(match[2])


def has_shape(size: tuple[int, int], ratio: float) -> bool:
    """Whether `size` is `ratio` times as wide as high, but for rounding to even numbers."""
    return abs(size[0] - size[1] * ratio) <= 1 + ratio


def check_zoom(zoom: float) -> None:
    if not 1 <= zoom <= MAX_ZOOM:
        raise UsageError(f"zoom must be from 1 to {MAX_ZOOM}, not {zoom:g}")


def check_rendering(render: bool, output: object, preview: bool) -> None:
    if not render and (output is not None or preview):
        raise UsageError("an output or a preview needs rendering: leave out --no-render")


@dataclass(frozen=True)
class Framing:
    """One output's shape. Without `size`, the window's own pixels are kept, never enlarged."""

    aspect: Aspect
    size: tuple[int, int] | None = None
    zoom: float = 1.0
    fit: Fit = "crop"

    def __post_init__(self) -> None:
        check_zoom(self.zoom)
        if self.fit not in get_args(Fit):
            raise UsageError(f"fit must be one of {', '.join(get_args(Fit))}, not {self.fit!r}")
        if self.size is not None and not has_shape(self.size, self.aspect.ratio):
            width, height = self.size
            raise UsageError(f"size {width}x{height} is not {self.aspect}: give only one of them")


def parse_framings(
    aspect: AspectLike | Sequence[AspectLike] | None = None,
    size: SizeLike | None = None,
    zoom: float | None = None,
    fit: Fit | None = None,
) -> list[Framing]:
    """One framing for each aspect, given as a list or with commas. The default is 9:16."""
    pixels = None if size is None else parse_size(size)
    if aspect is None:
        aspect = "9:16" if pixels is None else Fraction(*pixels)
    aspects: dict[float, Aspect] = {}
    for parsed in map(Aspect.parse, _listed(aspect)):
        aspects.setdefault(parsed.ratio, parsed)
    if not aspects:
        raise UsageError("give at least one aspect, such as 9:16")
    zoom = 1.0 if zoom is None else zoom
    return [Framing(each, pixels, zoom, fit or "crop") for each in aspects.values()]


def _listed(aspects: Any) -> list[AspectLike]:
    if isinstance(aspects, str):
        parts = aspects.split(",")
        # Beside bare digits it is a decimal comma, which must not be read as two aspects.
        return [aspects] if any(part.strip().isdigit() for part in parts) else [*parts]
    is_pair = isinstance(aspects, tuple) and all(isinstance(each, int | float) for each in aspects)
    if isinstance(aspects, list | tuple) and not is_pair:
        return [part for each in aspects for part in _listed(each)]
    return [aspects]
