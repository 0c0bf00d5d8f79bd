"""One checked request to compress."""

from dataclasses import dataclass

from salstream.errors import CannotShrinkError, UsageError
from salstream.media.reading.source import Source
from salstream.pipeline.analysis import Analyser, ready_detector
from salstream.pipeline.reports import OnProgress
from salstream.pipeline.timings import Meter
from salstream.settings.compression import Compression, Method
from salstream.settings.job import Job


@dataclass(frozen=True)
class Task:
    input: str
    output: str
    source: Source
    job: Job
    compression: Compression
    progress: OnProgress

    def analyser(self, meter: Meter) -> Analyser:
        still = self.source.info.still
        return Analyser(
            ready_detector(self.job.detection, still=still, progress=self.progress), meter
        )

    def choose_method(self, why_no_regions: str | None) -> tuple[Method, tuple[str, ...]]:
        """The method to use, with a note if it is not the default. Regions are never ignored."""
        asked = self.compression.method
        if why_no_regions is None or asked == "filter":
            return asked or "roi", ()
        if asked == "roi":
            raise UsageError(f"roi cannot be used, as {why_no_regions}: use --method filter")
        note = f"the background was filtered, as {why_no_regions}"
        return "filter", (note,) if self.compression.strength else ()

    def cannot_shrink(self, option: str) -> CannotShrinkError:
        return CannotShrinkError(
            f"{self.input} is already too small to shrink, so nothing was written: "
            f"keep it as it is, or give {option} to encode it anyway"
        )
