"""The options shared by everything that detects."""

from dataclasses import dataclass
from os import PathLike
from typing import Literal, get_args

from salstream.errors import UsageError

Seeds = Literal["learned", "motion", "boundary"]


@dataclass(frozen=True)
class Detection:
    """The keywords of `Detector`, which the command line spells as options."""

    seeds: Seeds = "learned"
    refine: bool = False
    reuse: bool = True
    model: str | PathLike[str] | None = None
    similarity: str | PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.seeds not in get_args(Seeds):
            choices = ", ".join(get_args(Seeds))
            raise UsageError(f"seeds must be one of {choices}, not {self.seeds!r}")
        if self.model is not None and self.seeds != "learned":
            raise UsageError(
                f"a model gives learned seeds, so it cannot go with {self.seeds} seeds"
            )
