"""How long each stage takes, kept in constant memory however long the run."""

import math
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from time import perf_counter
from typing import Any

_BINS_PER_E = 100  # logarithmic bins, so a percentile is right to 0.5%
_SHORTEST_MS = 1e-3
_RECENT_FRAMES = 90
_DISUSED_FRAMES = 15  # a stage that this many frames went without has been switched off


@dataclass(frozen=True)
class Timing:
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Stats:
    """The figures of a run. Stages are in the order in which a frame meets them."""

    frames: int = 0
    dropped: int = 0
    elapsed_s: float = 0.0
    fps: float = 0.0
    stages: dict[str, Timing] = field(default_factory=dict)
    latency: Timing | None = None  # capture to output, for a live source
    reused: float | None = None  # the mean share of regions whose GWB state carried over

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


class _Durations:
    """A histogram of every duration, and the last few in order."""

    def __init__(self) -> None:
        self._all: Counter[int] = Counter()
        self._recent: deque[int] = deque(maxlen=_RECENT_FRAMES)

    def add(self, duration_ms: float) -> None:
        index = round(math.log(max(duration_ms, _SHORTEST_MS)) * _BINS_PER_E)
        self._all[index] += 1
        self._recent.append(index)

    def timing(self, recent: bool) -> Timing | None:
        counts = Counter(self._recent) if recent else self._all
        if not counts:
            return None
        bins, total = sorted(counts), counts.total()

        def percentile_ms(share: float) -> float:
            below = accumulate(counts[index] for index in bins)
            index = next(i for i, count in zip(bins, below, strict=True) if count >= share * total)
            return round(math.exp(index / _BINS_PER_E), 3)

        return Timing(percentile_ms(0.5), percentile_ms(0.95))


class Meter:
    """Collects a run's figures. Any thread may write to it or read it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started_s: float | None = None
        self._stages: defaultdict[str, _Durations] = defaultdict(_Durations)
        self._last_used: dict[str, int] = {}
        self._latency = _Durations()
        self._frames = self._dropped = self._refined = 0
        self._frame_times_s: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._reused_sum = 0.0
        self._reused_recently: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def start(self) -> None:
        """Start the clock, unless it is running. The loop does, so set-up is not counted."""
        self._started_s = self._started_s or perf_counter()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time the block as one frame's pass through the stage `name`."""
        started_s = perf_counter()
        yield
        self.add_stages({name: (perf_counter() - started_s) * 1e3})

    def add_stages(self, durations_ms: Mapping[str, float]) -> None:
        with self._lock:
            for name, duration_ms in durations_ms.items():
                self._stages[name].add(duration_ms)
                self._last_used[name] = self._frames

    def add_latency(self, latency_ms: float) -> None:
        with self._lock:
            self._latency.add(latency_ms)

    def add_reused(self, share: float) -> None:
        with self._lock:
            self._refined += 1
            self._reused_sum += share
            self._reused_recently.append(share)

    def count_frame(self) -> None:
        with self._lock:
            self._frames += 1
            self._frame_times_s.append(perf_counter())

    def count_dropped(self) -> None:
        with self._lock:
            self._dropped += 1

    def stats(self, *, recent: bool = False) -> Stats:
        """The figures so far. With `recent`, rates and timings cover only the last few seconds."""
        with self._lock:
            now_s = perf_counter()
            elapsed_s = now_s - (self._started_s or now_s)
            fps = self._frames / elapsed_s if elapsed_s else 0.0
            reused = self._reused_sum / self._refined if self._refined else None
            if recent and len(self._frame_times_s) > 1:
                fps = (len(self._frame_times_s) - 1) / (now_s - self._frame_times_s[0])
            if recent and self._reused_recently:
                reused = sum(self._reused_recently) / len(self._reused_recently)
            return Stats(
                frames=self._frames,
                dropped=self._dropped,
                elapsed_s=round(elapsed_s, 3),
                fps=round(fps, 2),
                stages={
                    name: timing
                    for name, durations in self._stages.items()
                    if not (recent and self._frames - self._last_used[name] > _DISUSED_FRAMES)
                    and (timing := durations.timing(recent))
                },
                latency=self._latency.timing(recent),
                reused=None if reused is None else round(reused, 4),
            )
