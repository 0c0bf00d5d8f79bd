"""Runs detectors over a data set and averages their scores: within each clip first, then across."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from time import perf_counter

import numpy as np

from salstream.evaluation.datasets import Dataset, Item
from salstream.evaluation.flicker import Flicker, flicker_size
from salstream.evaluation.framing import CropScore, CropScorer
from salstream.evaluation.metrics import MeanScores, Scores, score
from salstream.media.frame import Frame
from salstream.saliency.detector import Detector
from salstream.saliency.result import Saliency
from salstream.scaling import resize, size_of
from salstream.settings.framing import AspectLike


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
    saliency: Saliency | None = None  # its cuts and bars matter to a crop


type Method = Callable[[Case], Answer]


@dataclass(frozen=True)
class Row:
    name: str
    scores: Scores
    flicker: float | None
    time_ms: float | None  # the median per frame
    crop: CropScore | None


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
        return Answer(self.last.map, (perf_counter() - started) * 1e3, self.last)


class _Tally:
    """One method's figures on one still or clip."""

    def __init__(self, crop: AspectLike | None) -> None:
        self.scores = MeanScores()
        self.flickers: list[float] = []
        self.times_ms: list[float] = []
        self.crop = None if crop is None else CropScorer(crop)

    def add(self, answer: Answer, truth: np.ndarray, time_s: float) -> None:
        self.scores.add(score(resize(answer.map, size_of(truth)), truth))
        if answer.time_ms is not None:
            self.times_ms.append(answer.time_ms)
        if self.crop:
            self.crop.add(answer.saliency or answer.map, truth, time_s)


def measure(
    dataset: Dataset,
    methods: Mapping[str, Method],
    progress: Callable[[float], None],
    crop: AspectLike | None = None,
) -> list[Row]:
    """A row for each method. They see each frame in the order given."""
    tallies = []
    for done, item in enumerate(dataset.items):
        progress(done / len(dataset.items))
        tallies.append(_measure_item(item, list(methods.values()), dataset.is_video, crop))
    return list(map(_row, methods, zip(*tallies, strict=True), strict=True))


def _measure_item(
    item: Item, methods: list[Method], is_video: bool, crop: AspectLike | None
) -> list[_Tally]:
    tallies, flicker = [_Tally(crop) for _ in methods], Flicker()
    for index, (frame, truth, supplied) in enumerate(item.frames()):
        answers = [method(Case(frame, supplied, index == 0)) for method in methods]
        for tally, answer in zip(tallies, answers, strict=True):
            tally.add(answer, truth, frame.time)
        if is_video:
            rgb = frame.small_rgb(*flicker_size(frame.size))
            changes = flicker.update(rgb, [answer.map for answer in answers])
            for tally, change in zip(tallies, changes or (), strict=False):
                tally.flickers.append(change)
    return tallies


def _row(name: str, tallies: Sequence[_Tally]) -> Row:
    scores = MeanScores()
    for tally in tallies:
        scores.add(tally.scores.result())
    flickers = [fmean(tally.flickers) for tally in tallies if tally.flickers]
    times_ms = [time_ms for tally in tallies for time_ms in tally.times_ms]
    crops = [crop for tally in tallies if tally.crop and (crop := tally.crop.finish())]
    return Row(
        name,
        scores.result(),
        fmean(flickers) if flickers else None,
        median(times_ms) if times_ms else None,
        CropScore.mean(crops) if crops else None,
    )
