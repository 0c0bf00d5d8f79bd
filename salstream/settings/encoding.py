"""The options shared by everything that reads files or encodes."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from salstream.errors import UsageError

# What an output holds: an ordinary picture, exact grey values, or a picture that needs its alpha.
type Content = Literal["picture", "map", "cutout"]

PRESETS = (
    "ultrafast", "superfast", "veryfast", "faster", "fast",
    "medium", "slow", "slower", "veryslow", "placebo",
)  # fmt: skip

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_TIME = re.compile(rf"(?:(?:(\d{{1,6}}):)?(\d{{1,6}}):)?({_NUMBER})s?", re.ASCII)
_BITRATE = re.compile(rf"({_NUMBER}) ?([kmg]?)(?:bps|b/s|bit/s)?", re.ASCII)


def parse_time(value: str | float) -> float:
    """Seconds from a number, `MM:SS.mmm` or `HH:MM:SS.mmm`."""
    seconds = math.nan
    if not isinstance(value, str):
        seconds = float(value)
    elif match := _TIME.fullmatch(value.strip()):
        hours, minutes, rest = (float(part or 0) for part in match.groups())
        if not ((match[1] and minutes >= 60) or (match[2] and rest >= 60)):
            seconds = hours * 3600 + minutes * 60 + rest
    if not 0 <= seconds < 1e9:
        raise UsageError(f"{value!r} is not a time: give seconds (12.5) or HH:MM:SS.mmm")
    return seconds


def parse_bitrate(value: str | float) -> int:
    """Bits a second from a number or from text such as `800k` or `2.5M`."""
    bits = math.nan
    if not isinstance(value, str):
        bits = float(value)
    elif match := _BITRATE.fullmatch(value.strip().lower()):
        bits = float(match[1]) * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[match[2]]
    if not 1e3 <= bits <= 2e9:
        raise UsageError(f"{value!r} is not a bit rate: give one from 1k to 2G, such as 800k")
    return round(bits)


@dataclass(frozen=True)
class Span:
    """The part of a video to use, in seconds from its beginning. The end is excluded."""

    start_s: float = 0.0
    end_s: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < self.end_s:
            raise UsageError(
                f"the end ({self.end_s:g} s) must come after the start ({self.start_s:g} s)"
            )

    @classmethod
    def parse(cls, start: str | float | None = None, end: str | float | None = None) -> Span:
        return cls(
            0.0 if start is None else parse_time(start),
            math.inf if end is None else parse_time(end),
        )


@dataclass(frozen=True)
class Encoding:
    """How to write. None leaves the choice to the writer: H.264, CRF 20, `veryfast`."""

    codec: str | None = None
    crf: float | None = None
    preset: str | None = None
    bitrate: int | str | None = None
    overwrite: bool = False
    keep_location: bool = False

    def __post_init__(self) -> None:
        if self.crf is not None and not 0 <= self.crf <= 63:
            raise UsageError(f"crf must be from 0 to 51 (63 for VP9 and AV1), not {self.crf:g}")
        if self.preset is not None and self.preset not in PRESETS:
            raise UsageError(f"preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        if self.bitrate_bps is not None and self.crf is not None:
            raise UsageError("give either a crf or a bit rate, not both")

    @property
    def bitrate_bps(self) -> int | None:
        return None if self.bitrate is None else parse_bitrate(self.bitrate)
