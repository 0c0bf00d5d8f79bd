"""The options of `compress`."""

from dataclasses import dataclass
from typing import Literal, get_args

from salstream.errors import UsageError

Method = Literal["roi", "filter"]
MAX_STRENGTH = 3
STANDARD_OUTPUT = "-"


@dataclass(frozen=True)
class Compression:
    """With no `method`, it is `roi` wherever the encoder takes regions and `filter` elsewhere."""

    strength: float = 1.0
    method: Method | None = None
    lossless: bool = False
    quality: int | None = None  # of a still
    compare: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.strength <= MAX_STRENGTH:
            raise UsageError(f"strength must be from 0 to {MAX_STRENGTH}, not {self.strength:g}")
        if self.method is not None and self.method not in get_args(Method):
            raise UsageError(f"method must be roi or filter, not {self.method!r}")
        if self.quality is not None and not 1 <= self.quality <= 100:
            raise UsageError(f"quality must be from 1 to 100, not {self.quality}")
        if self.quality is not None and self.lossless:
            raise UsageError("give either a quality or lossless, not both")
