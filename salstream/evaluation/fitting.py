"""Fits GWB's region similarity to labelled images, as in section 3.3 of its paper."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike

import numpy as np

from salstream.errors import InputError, MissingExtraError
from salstream.evaluation.datasets import Dataset
from salstream.media.writing.atomic import PendingFile, writing
from salstream.saliency.graph import GraphBuilder
from salstream.saliency.gwb.histograms import Histograms, local_binary_patterns
from salstream.saliency.gwb.similarity import RegionSimilarity
from salstream.saliency.gwb.weights import SimilarityWeights
from salstream.saliency.lab import to_planes
from salstream.saliency.shot import COLD_ITERATIONS
from salstream.saliency.superpixels import Grid, L, Superpixels
from salstream.scaling import resize, size_of

_PURE = 0.8  # the share of a region that must lie on one side of the mask
_PAIRS_PER_FRAME = 40  # of each class, so that memory stays small and large objects do not rule


@dataclass(frozen=True)
class Fit:
    weights: SimilarityWeights
    pairs: int
    accuracy: float  # on the pairs it was fitted to, which are half of each class
    unpaired: list[str]


def fit_similarity(
    dataset: str | PathLike[str],
    output: str | PathLike[str],
    *,
    overwrite: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> Fit:
    """Fit a linear SVM to `dataset`, laid out as for `evaluate`, and write its weights as JSON."""
    try:
        from sklearn.svm import LinearSVC
    except ImportError:
        raise MissingExtraError.needed_for("fitting the similarity", "train") from None
    data, rng = Dataset.open(dataset), np.random.default_rng(0)
    with PendingFile(output, overwrite) as temporary:
        samples = []
        for done, item in enumerate(data.items):
            progress(done / len(data.items))
            for frame, truth, _ in item.frames():
                rgb = frame.small_rgb(*Grid.fitting(frame.size).size)
                pairs = labelled_pairs(rgb, truth)
                count = min(_PAIRS_PER_FRAME, *map(len, pairs))
                samples.append(np.stack([rng.permutation(each)[:count] for each in pairs]))
        same, different = np.concatenate(samples, axis=1)
        if not len(same):
            raise InputError(f"no mask in {os.fspath(dataset)} marks an object to learn from")
        features, labels = np.concatenate([same, different]), np.repeat([1, 0], len(same))
        svm = LinearSVC(dual=False).fit(features, labels)
        weights = SimilarityWeights(*(round(float(w), 3) for w in (*svm.coef_[0], *svm.intercept_)))
        with writing(output):
            temporary.write_text(weights.to_json())
    return Fit(weights, len(labels), float(svm.score(features, labels)), data.unpaired)


def labelled_pairs(rgb: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(f_c, f_t, f_b) of neighbours both inside the object, and of those across its edge."""
    grid = Grid.fitting(size_of(rgb))
    planes = to_planes(resize(rgb, grid.size))
    regions, histograms = Superpixels(grid).update(planes, COLD_ITERATIONS), Histograms(grid.count)
    changed = histograms.update(planes, local_binary_patterns(planes[L]), regions)
    graph = GraphBuilder(grid).update(regions)
    links = RegionSimilarity(grid.count, two_layers=False).update(graph, histograms.values, changed)
    inside = regions.average(resize(truth.astype(np.float32), grid.size))
    ends = inside[np.repeat(np.arange(grid.count), np.diff(links.starts))], inside[links.targets]
    least, most = np.minimum(*ends), np.maximum(*ends)
    return links.features[least > _PURE], links.features[(most > _PURE) & (least < 1 - _PURE)]
