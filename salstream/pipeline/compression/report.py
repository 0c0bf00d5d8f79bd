"""What `compress` returns."""

from dataclasses import dataclass

from salstream.pipeline.reports import Report
from salstream.settings.compression import Method


@dataclass(frozen=True)
class Scores:
    """One encode against the input. PSNR is of luma; None where the region had no pixels."""

    size_bytes: int
    psnr_inside_db: float | None
    psnr_outside_db: float | None
    vmaf: float | None  # None for HDR, for tiny pictures, and where FFmpeg lacks it


@dataclass(frozen=True)
class Comparison:
    """The result beside the same encode without saliency. The region is our own map's subject."""

    plain: Scores
    compressed: Scores
    region_share: float  # of all pixels
    picture: str

    @property
    def saving(self) -> float:
        """The share of the plain encode's bytes that were saved."""
        return 1 - self.compressed.size_bytes / self.plain.size_bytes


@dataclass(frozen=True, kw_only=True)
class CompressReport(Report):
    method: Method
    codec: str
    input_bytes: int  # with `start` or `end`, of that part
    output_bytes: int
    crf: float | None = None  # None with a bit rate, and for stills and lossless output
    quality: int | None = None  # of a lossy still
    attempts: int = 1  # more than one if the first rate would not have shrunk the file enough
    comparison: Comparison | None = None

    @property
    def saving(self) -> float:
        """The share of the input's bytes that were saved; negative if the file grew."""
        return 1 - self.output_bytes / self.input_bytes
