"""What a live run tells its caller, while it runs and when it ends."""

from collections import deque
from dataclasses import dataclass
from time import perf_counter, process_time
from typing import NamedTuple

from salstream.pipeline.reports import Progress, Report
from salstream.pipeline.timings import Stats

_HISTORY_S = 60
_RATE_OVER_S = 3


class Second(NamedTuple):
    """Rates over about a second. `cpu` is the whole process's share of one core."""

    captured_fps: float
    output_fps: float
    dropped_fps: float
    cpu: float
    latency_ms: float


@dataclass(frozen=True, kw_only=True)
class LiveProgress(Progress):
    """`phase` is Live, Paused or Waiting. The timings in `stats` cover the last few seconds."""

    source: str
    mode: str
    settings: str
    destinations: tuple[str, ...]
    history: tuple[Second, ...]
    reconnections: int
    detail: str  # why it is waiting, or what it is getting ready

    @property
    def now(self) -> Second | None:
        """The mean of the last few seconds."""
        recent = self.history[-_RATE_OVER_S:]
        means = (sum(values) / len(recent) for values in zip(*recent, strict=True))
        return Second(*means) if recent else None

    @property
    def is_behind(self) -> bool:
        """Whether frames were dropped all through the last few seconds."""
        recent = self.history[-_RATE_OVER_S:]
        return len(recent) == _RATE_OVER_S and all(each.dropped_fps > 0 for each in recent)


@dataclass(frozen=True, kw_only=True)
class LiveReport(Report):
    mode: str
    cpu: float  # from the first frame to the last, as a share of one core
    reconnections: int


def slowest_stage(stats: Stats) -> str | None:
    return max(stats.stages, key=lambda name: stats.stages[name].median_ms, default=None)


class History:
    """The last minute, second by second."""

    def __init__(self) -> None:
        self.seconds: deque[Second] = deque(maxlen=_HISTORY_S)
        self._began_s, self._began_cpu_s = perf_counter(), process_time()
        self._last = self._began_s, 0, 0, 0, self._began_cpu_s

    def update(self, captured: int, stats: Stats) -> None:
        totals = perf_counter(), captured, stats.frames, stats.dropped, process_time()
        elapsed_s, *gains = (new - old for new, old in zip(totals, self._last, strict=True))
        if elapsed_s >= 0.95:
            self._last = totals
            taken, shown, dropped, cpu = (gain / elapsed_s for gain in gains)
            latency_ms = stats.latency.p95_ms if stats.latency and shown else 0.0
            self.seconds.append(Second(taken, shown, dropped, cpu, latency_ms))

    @property
    def cpu(self) -> float:
        return (process_time() - self._began_cpu_s) / (perf_counter() - self._began_s)
