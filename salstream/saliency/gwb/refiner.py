"""GWB from end to end, with the state that one shot's frames share."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.saliency.graph import Graph
from salstream.saliency.gwb.crf import Crf, CrfSettings
from salstream.saliency.gwb.histograms import BINS, Histograms, local_binary_patterns
from salstream.saliency.gwb.likelihood import (
    geodesic_weights,
    likelihood_ratios,
    log_odds,
    posterior,
    region_distances,
)
from salstream.saliency.gwb.similarity import RegionSimilarity
from salstream.saliency.gwb.weights import SimilarityWeights
from salstream.saliency.stopwatch import Stopwatch
from salstream.saliency.superpixels import CUE, Grid, L, Regions, X

# Lab on a fixed scale, about its range over a typical photo, so that kernel rows outlive a frame.
_LAB_RANGES = np.array([[220], [50], [50]], f32)


@dataclass(frozen=True)
class GwbSettings:
    """`trust` is that in BIP's map, as `trust_in` gives it. The switches are for the ablations."""

    weights: SimilarityWeights = field(default_factory=SimilarityWeights)
    crf: CrfSettings = field(default_factory=CrfSettings)
    trust: float = 0
    use_crf: bool = True
    two_layers: bool = True
    geodesic_weight: bool = True


class Refiner:
    """`reused` is the share of regions that the last call did not recompute."""

    def __init__(self, grid: Grid, settings: GwbSettings) -> None:
        self._settings = settings
        self._histograms = Histograms(grid.count)
        self._similarity = RegionSimilarity(grid.count, two_layers=settings.two_layers)
        self._crf = Crf(grid.count, settings.crf)
        self._distances = np.empty(0, np.uint16)
        self._turnover = 1.0  # shares of regions recounted since the distances were solved
        self.reused = 0.0

    def refine(
        self,
        planes: np.ndarray,
        regions: Regions,
        graph: Graph,
        own: np.ndarray,
        prior: np.ndarray | None,
        watch: Stopwatch,
    ) -> np.ndarray:
        """The posterior of an (H, W) `prior` or, without one, of BIP's values per region, `own`.

        Those values also stand in for a hazy prior in the CRF's unary term.
        """
        settings, histograms = self._settings, self._histograms.values
        patterns = local_binary_patterns(planes[L])
        changed = self._histograms.update(planes, patterns, regions)
        links = self._similarity.update(graph, histograms, changed)
        self.reused = 1 - int(np.count_nonzero(changed)) / len(changed)
        self._turnover += 1 - self.reused
        watch.lap("similarity")

        if prior is None:
            odds, unary, trust = regions.paint(log_odds(own)), own, settings.trust
        else:
            odds, trust = log_odds(prior), trust_in(prior)
            unary = trust * regions.average(prior) + (1 - trust) * own
        if settings.use_crf:
            positions = regions.means[X:] / f32(max(regions.grid.size))
            looks = np.concatenate([regions.means[:CUE] / _LAB_RANGES, histograms[:, 3 * BINS :].T])
            marginals = self._crf.infer(positions, looks, unary, changed)
            # The CRF can smooth a small subject away altogether.
            salient = marginals > 0.5 if marginals.max() > 0.5 else unary > 0.5
        else:
            salient = unary > 0.5
        classes = np.stack([salient, ~salient]) & self._histograms.filled
        watch.lap("crf")

        if classes.any(axis=1).all():
            weights = classes.astype(f32)
            if settings.geodesic_weight:
                # Every path may cross a changed region, so no distance can be patched alone.
                if self._turnover >= 1:
                    self._distances, self._turnover = region_distances(links, settings.weights), 0
                weights = geodesic_weights(self._distances, classes)
            found = posterior(odds, planes, patterns, likelihood_ratios(histograms, weights), trust)
        else:
            found = regions.paint(own) if prior is None else prior
        watch.lap("gwb")
        return found


def trust_in(prior: np.ndarray) -> float:
    """How decisive another detector's map is, from 0 to 1.

    Its variance, as a share of the most that its mean allows, is 1 for a mask and about 0.1 for a
    haze. A haze cannot say where the object is, so it could not lift itself.
    """
    mean, deviation = (each.item() for each in cv2.meanStdDev(prior))
    most = mean * (1 - mean)
    return float(np.interp(deviation**2 / most, (0.2, 0.55), (0, 1))) if most > 0 else 1.0
