"""The geodesic weighted likelihoods (eq. 2, 3 and 10 to 14) and the posterior (eq. 1)."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.fastexp import decay
from salstream.saliency.geodesic import LANES, geodesics
from salstream.saliency.gwb.histograms import BIN_OF, BINS
from salstream.saliency.gwb.similarity import Links
from salstream.saliency.gwb.weights import SimilarityWeights

SIGMA_GEO = 0.1
PRIOR_CLIP = 0.001
HISTOGRAM_FLOOR = 1e-4
DESPECKLE = (5, 5)
_UNIT = 1 / 8192  # of geodesic distance
_COLUMN_OF = BIN_OF + BINS * np.arange(4)[:, None]


def region_distances(links: Links, weights: SimilarityWeights) -> np.ndarray:
    """Eq. 10 for all pairs, laid out as `geodesics` returns them."""
    everyone = np.arange(len(links.starts) - 1)
    return geodesics(*links.both_ways(links.costs(weights)), everyone, _UNIT)


def geodesic_weights(distances: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Eq. 12 and 13, before normalising: each region's summed similarity to its own class.

    `classes` is (2, N) booleans, salient and background. So is the result's shape.
    """
    count = classes.shape[1]
    assert distances.shape[1] == count
    sums = np.zeros((2, len(distances) * LANES), f32)
    _sum_similarities(distances, classes, sums)
    return sums[:, :count] * classes


def likelihood_ratios(histograms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(4, 256): log p(v | sal) − log p(v | bg) for each byte of L, a, b and LBP.

    Eq. 2 and 3 mix the regions' histograms channel by channel, and eq. 14's product is taken last.
    """
    mixed = weights @ histograms / weights.sum(axis=1, keepdims=True)
    salient, background = np.log(mixed + f32(HISTOGRAM_FLOOR))
    return (salient - background).take(_COLUMN_OF)


def log_odds(prior: np.ndarray) -> np.ndarray:
    clipped = np.clip(prior, PRIOR_CLIP, 1 - PRIOR_CLIP)
    return np.log(clipped / (1 - clipped))


def posterior(
    odds: np.ndarray, planes: np.ndarray, patterns: np.ndarray, ratios: np.ndarray, trust: float
) -> np.ndarray:
    """Eq. 1 per pixel, from the prior's log `odds`. The evidence is pooled first, against speckle.

    `trust`, up to 1, shifts weight from the evidence to the prior, whose log odds then count twice.
    """
    assert odds.shape == patterns.shape == planes.shape[1:]
    pixels, ratios = np.empty(odds.shape, f32), ratios * f32(1 - 0.4 * trust)
    _look_up(planes.reshape(len(planes), -1), patterns.ravel(), ratios, pixels.ravel())
    evidence = cv2.blur(pixels, DESPECKLE)
    _bayes(odds.ravel(), f32(1 + trust), evidence.ravel())
    return evidence


@kernel
def _sum_similarities(distances: np.ndarray, classes: np.ndarray, sums: np.ndarray) -> None:
    for block in range(len(distances)):
        for n in range(distances.shape[1]):
            for side in range(2):
                if classes[side, n]:
                    for lane in range(distances.shape[2]):
                        d = f32(distances[block, n, lane]) * f32(_UNIT / SIGMA_GEO)
                        sums[side, np.uint64(block * LANES + lane)] += decay(
                            f32(0.5) * d * d
                        )  # eq. 11


@kernel
def _look_up(planes: np.ndarray, patterns: np.ndarray, ratios: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.size):
        colour = ratios[0, planes[0, i]] + ratios[1, planes[1, i]] + ratios[2, planes[2, i]]
        out[i] = colour + ratios[3, patterns[i]]


@kernel
def _bayes(odds: np.ndarray, weight: f32, evidence: np.ndarray) -> None:
    """Replace each log likelihood ratio by its posterior."""
    for i in range(odds.size):
        total = weight * odds[i] + evidence[i]
        lesser = decay(abs(total))
        evidence[i] = min((f32(1) if total > 0 else lesser) / (f32(1) + lesser), f32(1))
