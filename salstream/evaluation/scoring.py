"""Runs detectors over a data set and averages their scores: within each clip first, then across."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean
from time import perf_counter

import numpy as np

from salstream.evaluation.datasets import Dataset, Item
from salstream.evaluation.flicker import Flicker, flicker_size
from salstream.evaluation.metrics import MeanScores, Scores, score
from salstream.media.frame import Frame
from salstream.saliency.detector import Detector
from salstream.saliency.result import Saliency
from salstream.saliency.scaling import resize, size_of


@dataclass(frozen=True)
class Case:
    """One frame as a method sees it. `supplied` is its map from `--maps`."""

    frame: Frame
    supplied: np.ndarray | None
    first: bool


@dataclass(frozen=True)
class Answer:
    """A map of any size, and how long it took if it was computed here."""

    map: np.ndarray
    time_ms: float | None = None


Method = Callable[[Case], Answer]


@dataclass(frozen=True)
class Row:
    name: str
    scores: Scores
    flicker: float | None
    time_ms: float | None  # the median per frame


class Detecting:
    """Our detector, or its GWB over a supplied map. Timed from full-size RGB to full-size map."""

    def __init__(self, detector: Detector) -> None:
        self.detector = detector
        self.last: Saliency | None = None

    def __call__(self, case: Case) -> Answer:
        detector, frame = self.detector, case.frame
        if case.first:
            detector.reset()
        # Colour conversion is part of decoding, which is not timed.
        rgb = frame.rgb
        started = perf_counter()
        self.last = detector.process(rgb, prior=case.supplied)
        return Answer(self.last.map, (perf_counter() - started) * 1e3)


def measure(
    dataset: Dataset, methods: Mapping[str, Method], progress: Callable[[float], None]
) -> list[Row]:
    """A row for each method. They see each frame in the order given."""
    totals = {name: MeanScores() for name in methods}
    flickers: dict[str, list[float]] = defaultdict(list)
    times_ms: dict[str, list[float]] = defaultdict(list)
    for done, item in enumerate(dataset.items):
        progress(done / len(dataset.items))
        for name, scores, flicker in _measure_item(item, methods, dataset.is_video, times_ms):
            totals[name].add(scores)
            flickers[name] += [fmean(flicker)] if flicker else []
    return [
        Row(
            name,
            totals[name].result(),
            fmean(flickers[name]) if flickers[name] else None,
            float(np.median(times_ms[name])) if times_ms[name] else None,
        )
        for name in methods
    ]


def _measure_item(
    item: Item, methods: Mapping[str, Method], is_video: bool, times_ms: dict[str, list[float]]
) -> list[tuple[str, Scores, list[float]]]:
    totals = {name: MeanScores() for name in methods}
    flicker, changes = Flicker(), []
    for index, (frame, truth, supplied) in enumerate(item.frames()):
        maps = []
        for name, method in methods.items():
            answer = method(Case(frame, supplied, index == 0))
            maps.append(answer.map)
            totals[name].add(score(resize(answer.map, size_of(truth)), truth))
            if answer.time_ms is not None:
                times_ms[name].append(answer.time_ms)
        if is_video and (
            change := flicker.update(frame.small_rgb(*flicker_size(frame.size)), maps)
        ):
            changes.append(change)
    return [
        (name, totals[name].result(), [c[i] for c in changes]) for i, name in enumerate(methods)
    ]
