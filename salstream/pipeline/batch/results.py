"""What a batch tells its caller. It loads nothing heavy, because the command line imports it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal, Self

from salstream.errors import SalstreamError
from salstream.media.urls import without_secrets
from salstream.pipeline.reports import Progress, Report
from salstream.pipeline.timings import Stats, Timing

type Status = Literal["done", "damaged", "skipped", "failed"]


@dataclass(frozen=True)
class FileResult[OwnReport: Report]:
    """One input's fate. With neither a report nor an error, its outputs were there already."""

    input: str
    report: OwnReport | None = None
    error: SalstreamError | None = None

    @property
    def status(self) -> Status:
        if self.report is not None:
            return "damaged" if self.report.damage else "done"
        return "skipped" if self.error is None else "failed"

    def as_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {"input": without_secrets(self.input), "status": self.status}
        if self.error is not None:
            entry["error"] = str(self.error)
        if report := self.report:
            entry |= {"outputs": report.outputs, "notes": report.notes, "damage": report.damage}
            entry |= {"frames": report.stats.frames, "elapsed_s": report.stats.elapsed_s}
        return entry


@dataclass(frozen=True, kw_only=True)
class BatchProgress(Progress):
    """`share` weighs files by their size. The counts leave out the files that were skipped."""

    total: int
    ended: int  # well or badly
    failed: int
    running: dict[str, Progress] = field(default_factory=dict)  # those that are taking a while
    result: FileResult | None = None  # of the file that has just ended


@dataclass(frozen=True, kw_only=True)
class BatchReport[OwnReport: Report](Report):
    """A finished batch. `outputs`, `notes` and `damage` gather those of its files."""

    files: tuple[FileResult[OwnReport], ...]
    ignored: tuple[str, ...] = ()  # not media, hidden, or earlier outputs
    stopped: str | None = None  # why, if the workers were lost; the files left count as failed

    @classmethod
    def of(
        cls,
        input: str,
        files: Sequence[FileResult[OwnReport]],
        ignored: Iterable[str],
        elapsed_s: float,
        stopped: str | None,
    ) -> Self:
        reports = [each.report for each in files if each.report]
        return cls(
            input=input,
            outputs=tuple(name for each in reports for name in each.outputs),
            stats=_merged([each.stats for each in reports], elapsed_s),
            notes=tuple(f"{each.input}: {line}" for each in reports for line in each.notes),
            damage=tuple(f"{each.input}: {line}" for each in reports for line in each.damage),
            files=tuple(files),
            ignored=tuple(ignored),
            stopped=stopped,
        )

    @property
    def done(self) -> tuple[FileResult[OwnReport], ...]:
        """Those written, even if from a damaged input."""
        return self._having("done", "damaged")

    @property
    def reports(self) -> tuple[OwnReport, ...]:
        """The command's own report on each of those."""
        return tuple(each.report for each in self.files if each.report)

    @property
    def skipped(self) -> tuple[FileResult[OwnReport], ...]:
        return self._having("skipped")

    @property
    def failed(self) -> tuple[FileResult[OwnReport], ...]:
        return self._having("failed")

    def _having(self, *statuses: Status) -> tuple[FileResult[OwnReport], ...]:
        return tuple(each for each in self.files if each.status in statuses)

    def as_json(self) -> dict[str, Any]:
        counts = {
            name: len(getattr(self, name)) for name in ("done", "skipped", "failed", "ignored")
        }
        files = [each.as_json() for each in self.files]
        return self.stats.as_json() | {"counts": counts, "files": files}


def _merged(files: Sequence[Stats], elapsed_s: float) -> Stats:
    """Each stage's median of the files' medians, and likewise p95, weighing files by frames."""
    timings: defaultdict[str, list[tuple[Timing, int]]] = defaultdict(list)
    for stats in files:
        for name, timing in stats.stages.items():
            timings[name].append((timing, stats.frames))
    frames = sum(stats.frames for stats in files)
    return Stats(
        frames=frames,
        elapsed_s=round(elapsed_s, 3),
        fps=round(frames / elapsed_s, 2) if frames else 0.0,
        stages={
            name: Timing(
                _percentile([(timing.median_ms, weight) for timing, weight in each], 0.5),
                _percentile([(timing.p95_ms, weight) for timing, weight in each], 0.95),
            )
            for name, each in timings.items()
        },
    )


def _percentile(weighted: list[tuple[float, int]], share: float) -> float:
    values, weights = zip(*sorted(weighted), strict=True)
    wanted, below = share * sum(weights), accumulate(weights)
    return next(value for value, count in zip(values, below, strict=True) if count >= wanted)
