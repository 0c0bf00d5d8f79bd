"""BIP's view of a frame: features per region and weights per edge (equations 2, 6 and 7)."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.graph import Graph
from salstream.saliency.lab import L_UNIT
from salstream.saliency.superpixels import A, B, L, Regions, X, Y

THETA = 0.2
# The paper gives no scale for its features. At this one its θ and γ are the best, as it reports.
FEATURE_RANGE = 5 / 3
# Each feature is stretched to FEATURE_RANGE from no less than this, so that noise stays small.
_LEAST_RANGES = np.array([[20 / L_UNIT], [12], [12], [1], [1]], f32)
_FEATURES = np.array([L, A, B, X, Y])


@dataclass(frozen=True)
class Affinity:
    graph: Graph
    features: np.ndarray  # (5, N): μ, whose first three rows are φ
    transitions: np.ndarray  # (E,): D⁻¹W
    distinctness: np.ndarray  # (N,): the first term of eq. 6
    path_costs: np.ndarray  # (E,): the terms of eq. 7

    @classmethod
    def of(cls, regions: Regions, graph: Graph) -> Affinity:
        features = regions.means[_FEATURES]
        features -= features.min(axis=1, keepdims=True)
        features *= f32(FEATURE_RANGE) / np.maximum(features.max(1, keepdims=True), _LEAST_RANGES)
        transitions, costs = np.empty((2, len(graph.targets)), f32)
        distinctness = np.zeros(regions.grid.count, f32)
        a = _weigh(graph.starts, graph.targets, features, transitions, distinctness, costs)
        return cls(graph, features, transitions, distinctness, np.maximum(costs - f32(a), 0))


@kernel
def _weigh(
    starts: np.ndarray,
    targets: np.ndarray,
    features: np.ndarray,
    transitions: np.ndarray,
    distinctness: np.ndarray,
    distances: np.ndarray,
) -> float:
    """Fill the last three arrays. Return eq. 7's a: the mean distance to the nearest neighbour."""
    nearest_sum, linked = 0.0, 0
    for n in range(distinctness.size):
        first, last = starts[n], starts[n + 1]
        degree, nearest = 0.0, 1e9
        for edge in range(first, last):
            colour = squared = f32(0)
            for k in range(5):
                difference = features[k, n] - features[k, targets[edge]]
                squared += difference * difference
                colour = squared if k == 2 else colour
            # Eq. 2. The floor keeps the degree of a region unlike all its neighbours above zero.
            transitions[edge] = np.exp(max(squared * f32(-0.5 / THETA**2), f32(-60)))
            distances[edge] = np.sqrt(squared)
            distinctness[n] += np.sqrt(colour) / f32(last - first)
            degree += transitions[edge]
            nearest = min(nearest, distances[edge])
        for edge in range(first, last):
            transitions[edge] /= degree
        if last > first:
            nearest_sum += nearest
            linked += 1
    return nearest_sum / max(linked, 1)
