"""The `evaluate` job, and its result as JSON and as a plot."""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Unpack

from salstream.errors import MissingExtraError, UsageError
from salstream.evaluation.datasets import Dataset
from salstream.evaluation.metrics import centre_blob
from salstream.evaluation.scoring import Answer, Case, Detecting, Method, Row, measure
from salstream.media.atomic import PendingFile, writing
from salstream.saliency.detector import Detector
from salstream.settings.detection import Detection
from salstream.settings.framing import AspectLike
from salstream.settings.job import DetectionOptions, PathName

_PLOT_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")


@dataclass(frozen=True)
class Evaluation:
    """`rows` holds the detector or the supplied maps first, then the centre blob."""

    dataset: str
    items: int
    is_video: bool
    rows: list[Row]
    unpaired: list[str]

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": self.dataset,
            "clips" if self.is_video else "images": self.items,
            "unpaired": self.unpaired,
            "results": {row.name: _figures(row) for row in self.rows},
        }


def evaluate(
    dataset: PathName,
    *,
    maps: PathName | None = None,
    crop: AspectLike | None = None,
    json: PathName | None = None,
    plot: PathName | None = None,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda share: None,
    **options: Unpack[DetectionOptions],
) -> Evaluation:
    """Score our detector, or the maps in the folder `maps`, against labelled stills or clips.

    `crop` is an aspect at which to score the crop that each map leads to. `json` and `plot` name
    files for the figures and the precision-recall curves. The other keywords are the detection
    options; with `maps`, `refine=True` scores GWB over those maps.
    """
    detection = Detection(**options)
    plot_format = Path(plot or "").suffix[1:].lower()
    if plot is not None and plot_format not in _PLOT_FORMATS:
        raise UsageError(f"a plot's name must end in one of {', '.join(_PLOT_FORMATS)}: {plot}")
    if plot is not None and not find_spec("matplotlib"):
        raise MissingExtraError.needed_for("--plot", "plot")
    data = Dataset.open(dataset, maps)
    with ExitStack() as stack:
        json_file, plot_file = (
            name and stack.enter_context(PendingFile(name, overwrite)) for name in (json, plot)
        )
        methods = _methods(detection, data.is_video, supplied=maps is not None)
        rows = measure(data, methods, progress, crop)
        result = Evaluation(os.fspath(dataset), len(data.items), data.is_video, rows, data.unpaired)
        if json and isinstance(json_file, Path):
            with writing(json):
                _write_json(result, json_file)
        if plot and isinstance(plot_file, Path):
            with writing(plot):
                _write_plot(result, plot_file, plot_format)
    return result


def _methods(detection: Detection, is_video: bool, *, supplied: bool) -> dict[str, Method]:
    def given(case: Case) -> Answer:
        assert case.supplied is not None
        return Answer(case.supplied)

    methods: dict[str, Method] = {"maps": given} if supplied else {}
    if detection.refine or not supplied:
        detector = Detector(**asdict(detection), still=not is_video)
        detector.warm_up()
        methods["maps + GWB" if supplied else "salstream"] = Detecting(detector)
    blob = lru_cache(1)(centre_blob)
    return {**methods, "centre blob": lambda case: Answer(blob(*case.frame.size))}


def _figures(row: Row) -> dict[str, Any]:
    scores = row.scores
    return {
        "mean_f": scores.mean_f,
        "max_f": scores.max_f,
        "adaptive_f": scores.adaptive_f,
        "mae": scores.mae,
        "s_measure": scores.s_measure,
        "flicker": row.flicker,
        "time_ms": row.time_ms,
        "crop": row.crop and row.crop.as_json(),
        "precision": scores.precision.round(5).tolist(),
        "recall": scores.recall.round(5).tolist(),
    }


def _write_json(result: Evaluation, file: Path) -> None:
    file.write_text(json.dumps(result.as_json()) + "\n")


def _write_plot(result: Evaluation, file: Path, format: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    for row in result.rows:
        label = f"{row.name} (max-F {row.scores.max_f:.3f})"
        axes.plot(row.scores.recall, row.scores.precision, label=label)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(file, format=format)
