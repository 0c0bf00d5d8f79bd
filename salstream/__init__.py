"""Find the salient subject in every frame of a webcam or a video, on a CPU.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from salstream.errors import SalstreamError

if TYPE_CHECKING:
    from salstream.effects.framing.plan import CropPlan
    from salstream.evaluation.fitting import fit_similarity
    from salstream.evaluation.report import evaluate
    from salstream.pipeline.batch.api import annotate, compress, crop
    from salstream.pipeline.batch.results import BatchReport
    from salstream.pipeline.live.session import webcam
    from salstream.pipeline.streaming import stream
    from salstream.saliency.detector import Detector, detect, refine
    from salstream.saliency.result import Saliency

__version__ = "0.1.0"
__all__ = [
    "BatchReport",
    "CropPlan",
    "Detector",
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
    "Detector": "saliency.detector",
    "Saliency": "saliency.result",
    "annotate": "pipeline.batch.api",
    "compress": "pipeline.batch.api",
    "crop": "pipeline.batch.api",
    "CropPlan": "effects.framing.plan",
    "webcam": "pipeline.live.session",
    "detect": "saliency.detector",
    "evaluate": "evaluation.report",
    "fit_similarity": "evaluation.fitting",
    "refine": "saliency.detector",
    "stream": "pipeline.streaming",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'salstream' has no attribute {name!r}")
    return getattr(import_module(f"salstream.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
