"""The `compress` job: a smaller file, with the subject kept sharp."""

from salstream.pipeline.compression.job import compress
from salstream.pipeline.compression.report import Comparison, CompressReport, Scores

__all__ = ["Comparison", "CompressReport", "Scores", "compress"]
