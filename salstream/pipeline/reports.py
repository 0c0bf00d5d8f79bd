"""What a job tells its caller, while it runs and when it ends. All of it can be pickled."""

from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

from salstream.pipeline.timings import Meter, Stats

_UPDATE_EVERY_S = 0.1


@dataclass(frozen=True)
class Progress:
    phase: str
    share: float | None = None  # of this phase, from 0 to 1; None if its length is unknown
    stats: Stats = field(default_factory=Stats)


type OnProgress = Callable[[Progress], None]


def ignore_progress(_: Progress) -> None:
    """The default for callers that show none."""


def throttled(progress: OnProgress, phase: str, meter: Meter) -> Callable[[float | None], None]:
    """A function to call with the share done on every frame. It reports ten times a second."""
    due_s = 0.0

    def advance(share: float | None) -> None:
        nonlocal due_s
        if perf_counter() >= due_s:
            due_s = perf_counter() + _UPDATE_EVERY_S
            progress(Progress(phase, share, meter.stats()))

    return advance


@dataclass(frozen=True, kw_only=True)
class Report:
    """A finished job. Jobs with more to say subclass it."""

    input: str
    outputs: tuple[str, ...]
    stats: Stats
    notes: tuple[str, ...] = ()  # one line for each thing converted or left out
    damage: tuple[str, ...] = ()  # what a damaged input lost, a line each
