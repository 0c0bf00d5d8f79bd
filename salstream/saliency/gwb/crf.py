"""The initial salient regions: a fully connected CRF over superpixels (eq. 4 to 6).

With a few hundred regions both kernels fit in dense matrices, so mean-field inference is exact
rather than filtered on a lattice. Each kernel is normalised symmetrically and includes its
diagonal, as in Krähenbühl and Koltun's code, which the paper uses.
"""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.fastexp import decay

COLD_ITERATIONS = 5
WARM_ITERATIONS = 2
_GROUP = 5  # features summed per pass over a row


@dataclass(frozen=True)
class CrfSettings:
    """Cross-validated by `tools/tune_crf.py`. Positions are in units of the picture's long side."""

    appearance_weight: float = 3.0  # ω₁
    smoothness_weight: float = 1.0  # ω₂
    theta_alpha: float = 0.25
    theta_beta: float = 0.15
    theta_gamma: float = 0.05
    unary_clip: float = 0.1  # the unary probability stays this far from 0 and 1


class Crf:
    """Keeps the kernels' unchanged rows, and the marginals, from frame to frame."""

    def __init__(self, count: int, settings: CrfSettings) -> None:
        self._settings = settings
        self._kernels = np.empty((2, count, -(-count // 64) * 64), f32)
        self._features: np.ndarray | None = None
        self._marginals = np.empty(0, f32)

    def infer(
        self, positions: np.ndarray, looks: np.ndarray, unary: np.ndarray, changed: np.ndarray
    ) -> np.ndarray:
        """Each region's probability of being salient.

        `positions` is (2, N) and `looks` (D, N); they are read only for the `changed` regions, or
        for all on the first call. `unary` is (N,) probabilities.
        """
        settings, (_, count, padded) = self._settings, self._kernels.shape
        assert positions.shape == (2, count) and looks.shape[1] == len(unary) == count
        unary = np.clip(unary, settings.unary_clip, 1 - settings.unary_clip).astype(f32)
        if self._features is None:
            self._features = np.zeros((-(-(2 + len(looks)) // _GROUP) * _GROUP, padded), f32)
            self._features[0, count:] = 1e3  # the padding is far from everything
            changed, marginals, iterations = np.ones(count, np.bool_), unary.copy(), COLD_ITERATIONS
        else:
            # Half of the start comes from this frame, so that a cluster cannot hold itself salient.
            marginals, iterations = (self._marginals + unary) / 2, WARM_ITERATIONS
        scaled = np.concatenate([positions / settings.theta_alpha, looks / settings.theta_beta])
        np.copyto(self._features[: len(scaled), :count], scaled, where=changed)
        narrowing = f32((settings.theta_alpha / settings.theta_gamma) ** 2)
        _fill_kernels(self._features, changed, narrowing, self._kernels)
        weights = np.array([settings.appearance_weight, settings.smoothness_weight], f32)
        norms, votes = np.empty((2, count), f32), np.zeros((2, padded), f32)
        _mean_field(
            self._kernels, weights, np.log(unary / (1 - unary)), iterations, norms, votes, marginals
        )
        self._marginals = marginals
        return marginals


@kernel
def _fill_kernels(
    features: np.ndarray, changed: np.ndarray, narrowing: f32, out: np.ndarray
) -> None:
    """Eq. 6, without its weights: the rows and columns of the changed regions."""
    for n in range(changed.size):
        if not changed[n]:
            continue
        appearance, smoothness = out[0, n], out[1, n]
        x, y = features[0, n], features[1, n]
        for m in range(appearance.size):
            dx, dy = features[0, m] - x, features[1, m] - y
            smoothness[m] = decay(f32(0.5) * narrowing * (dx * dx + dy * dy))
            appearance[m] = 0
        for group in range(len(features) // _GROUP):
            k = group * _GROUP
            f0, f1, f2 = features[k, n], features[k + 1, n], features[k + 2, n]
            f3, f4 = features[k + 3, n], features[k + 4, n]
            for m in range(appearance.size):
                d0, d1, d2 = features[k, m] - f0, features[k + 1, m] - f1, features[k + 2, m] - f2
                d3, d4 = features[k + 3, m] - f3, features[k + 4, m] - f4
                appearance[m] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3 + d4 * d4
        for m in range(appearance.size):
            appearance[m] = decay(f32(0.5) * appearance[m])
        for m in range(changed.size):
            if not changed[m]:
                out[0, m, n], out[1, m, n] = appearance[m], smoothness[m]


@kernel
def _mean_field(
    kernels: np.ndarray,
    weights: np.ndarray,
    unary_logits: np.ndarray,
    iterations: int,
    norms: np.ndarray,
    votes: np.ndarray,
    marginals: np.ndarray,
) -> None:
    """With two labels and the Potts model (eq. 5), each region's vote is 2q − 1."""
    count, padded = kernels.shape[1:]
    for k in range(2):
        for n in range(count):
            total = f32(0)
            for m in range(padded):
                total += kernels[k, n, m]
            norms[k, n] = 1 / np.sqrt(total)
    for _ in range(iterations):
        for k in range(2):
            for n in range(count):
                votes[k, n] = norms[k, n] * (f32(2) * marginals[n] - f32(1))
        for n in range(count):
            logit = unary_logits[n]
            for k in range(2):
                total = f32(0)
                for m in range(padded):
                    total += kernels[k, n, m] * votes[k, m]
                logit += weights[k] * norms[k, n] * total
            marginals[n] = 1 / (1 + np.exp(-logit))
