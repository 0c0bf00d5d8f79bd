"""Find the salient subject in every frame of a webcam or a video, on a CPU.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from salstream.errors import CannotShrinkError, SalstreamError

if TYPE_CHECKING:
    from salstream.effects.framing.plan import CropPlan
    from salstream.evaluation.fitting import fit_similarity
    from salstream.evaluation.job import evaluate
    from salstream.pipeline.api import annotate, compress, crop
    from salstream.pipeline.batch.results import BatchReport
    from salstream.pipeline.compression import CompressReport
    from salstream.pipeline.cropping import CropReport
    from salstream.pipeline.live.session import webcam
    from salstream.pipeline.reports import Report
    from salstream.pipeline.streaming import stream
    from salstream.saliency.detector import Detector, detect, refine
    from salstream.saliency.result import Saliency

__version__ = "0.1.0"
__all__ = [
    "BatchReport",
    "CannotShrinkError",
    "CompressReport",
    "CropPlan",
    "CropReport",
    "Detector",
    "Report",
    "Saliency",
    "SalstreamError",
    "annotate",
    "compress",
    "crop",
    "detect",
    "evaluate",
    "fit_similarity",
    "refine",
    "stream",
    "webcam",
]

_HOMES = {
    "BatchReport": "pipeline.batch.results",
    "CompressReport": "pipeline.compression",
    "CropPlan": "effects.framing.plan",
    "CropReport": "pipeline.cropping",
    "Detector": "saliency.detector",
    "Report": "pipeline.reports",
    "Saliency": "saliency.result",
    "annotate": "pipeline.api",
    "compress": "pipeline.api",
    "crop": "pipeline.api",
    "detect": "saliency.detector",
    "evaluate": "evaluation.job",
    "fit_similarity": "evaluation.fitting",
    "refine": "saliency.detector",
    "stream": "pipeline.streaming",
    "webcam": "pipeline.live.session",
}


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'salstream' has no attribute {name!r}")
        return getattr(import_module(f"salstream.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
