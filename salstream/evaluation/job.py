"""The `evaluate` job."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Unpack

from salstream.errors import MissingExtraError, UsageError
from salstream.evaluation.datasets import Dataset
from salstream.evaluation.metrics import centre_blob
from salstream.evaluation.report import PLOT_FORMATS, Evaluation, write_json, write_plot
from salstream.evaluation.scoring import Answer, Case, Detecting, Method, measure
from salstream.media.writing.atomic import PendingFile, writing
from salstream.saliency.detector import Detector
from salstream.settings.detection import Detection
from salstream.settings.framing import AspectLike
from salstream.settings.job import DetectionOptions, PathName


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
    if plot is not None and plot_format not in PLOT_FORMATS:
        raise UsageError(f"a plot's name must end in one of {', '.join(PLOT_FORMATS)}: {plot}")
    if plot is not None and not find_spec("matplotlib"):
        raise MissingExtraError.needed_for("--plot", "plot")
    data = Dataset.open(dataset, maps)
    with ExitStack() as stack:
        json_file = stack.enter_context(PendingFile(json, overwrite)) if json else None
        plot_file = stack.enter_context(PendingFile(plot, overwrite)) if plot else None
        methods = _methods(detection, data.is_video, supplied=maps is not None)
        rows = measure(data, methods, progress, crop)
        result = Evaluation(os.fspath(dataset), len(data.items), data.is_video, rows, data.unpaired)
        if json and json_file:
            with writing(json):
                write_json(result, json_file)
        if plot and plot_file:
            with writing(plot):
                write_plot(result, plot_file, plot_format)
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
