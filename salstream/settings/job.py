"""The keywords that every job on a file takes, sorted into settings."""

from dataclasses import dataclass, fields
from os import PathLike
from typing import Any, Self, TypedDict, Unpack

from salstream.settings.detection import Detection, Seeds
from salstream.settings.encoding import Encoding, Span

PathName = str | PathLike[str]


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
