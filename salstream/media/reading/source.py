"""What every opened file offers, video or still."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from threading import Event

from salstream.media.frame import Frame


@dataclass(frozen=True)
class Info:
    """Facts known before reading. Duration and count cover the span, and headers can lie."""

    size: tuple[int, int]  # as a player shows it: upright, in square pixels
    still: bool
    rate: Fraction = Fraction(25)  # frames a second, on average
    duration_s: float | None = None
    frame_count: int | None = None
    hdr: bool = False
    alpha: bool = False
    codec: str = ""


class Source(ABC):
    """A file of frames. It holds nothing open between passes, so it needs no closing."""

    path: Path
    info: Info
    threads = 0  # for the decoder, and for encoders of what is made from it; 0 uses every core
    damage: list[str]  # after a pass: what was lost to damage, a line each; empty if nothing

    @abstractmethod
    def frames(self, stop: Event | None = None, *, rough: bool = False) -> Generator[Frame]:
        """A new pass over the frames: at least one, all of one size, at rising times.

        Setting `stop` ends the pass at once, even on the long way to the start of a span.
        `rough` pictures are quicker to decode, and good only for scaling down.
        """
