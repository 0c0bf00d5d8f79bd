"""The keywords that every job on a file takes, sorted into settings."""

from dataclasses import dataclass, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from salstream.errors import UsageError
from salstream.settings.detection import Detection, Seeds
from salstream.settings.encoding import Encoding, Span

if TYPE_CHECKING:
    from concurrent.futures import Executor

type PathName = str | PathLike[str]
MAX_JOBS = 256


class DetectionOptions(TypedDict, total=False):
    seeds: Seeds
    refine: bool
    reuse: bool
    model: PathName | None
    similarity: PathName | None


class JobOptions(DetectionOptions, total=False):
    start: str | float | None
    end: str | float | None
    codec: str | None
    crf: float | None
    preset: str | None
    bitrate: int | str | None
    overwrite: bool
    keep_location: bool
    stats: PathName | None


@dataclass(frozen=True)
class Job:
    detection: Detection
    span: Span
    encoding: Encoding
    stats: PathName | None

    @classmethod
    def from_options(cls, **options: Unpack[JobOptions]) -> Self:
        """Check every option before any work is done."""
        given: dict[str, Any] = dict(options)
        if unknown := given.keys() - JobOptions.__optional_keys__:
            raise TypeError(f"unknown keyword {min(unknown)!r}")

        def part(settings: type) -> Any:
            return settings(**{f.name: given[f.name] for f in fields(settings) if f.name in given})

        span = Span.parse(options.get("start"), options.get("end"))
        return cls(part(Detection), span, part(Encoding), options.get("stats"))


@dataclass(frozen=True)
class Placement:
    """Where a batch runs. With none of these, it is on one local process for each core."""

    jobs: int | None = None
    cluster: str | None = None
    executor: Executor | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and not (
            isinstance(self.jobs, int) and 1 <= self.jobs <= MAX_JOBS
        ):
            raise UsageError(f"jobs must be from 1 to {MAX_JOBS}, not {self.jobs}")
        if self.cluster is not None and self.executor is not None:
            raise UsageError("give either a cluster or an executor, not both")
