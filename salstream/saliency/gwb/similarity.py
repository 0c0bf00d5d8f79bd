"""How likely two nearby regions are to belong to one object: eq. 7 to 9, on the two-layer graph."""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.graph import Graph
from salstream.saliency.gwb.histograms import BINS
from salstream.saliency.gwb.weights import SimilarityWeights


@dataclass(frozen=True)
class Links:
    """Each pair once: region n with each of `targets[starts[n]:starts[n + 1]]`, all above n."""

    starts: np.ndarray  # (N + 1,) uint32
    targets: np.ndarray  # (E,) uint16
    features: np.ndarray  # (E, 3) float32: colour f_c, texture f_t and common border f_b

    def costs(self, weights: SimilarityWeights) -> np.ndarray:
        """W_e = 1 − Sim, per link."""
        colour, texture, border = self.features.T
        phi = weights.colour * colour + weights.texture * texture + weights.border * border  # eq. 8
        return 1 / (1 + np.exp(np.minimum(phi + weights.bias, 80)))  # eq. 9

    def both_ways(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The starts, targets and costs of the graph with each link listed from both ends."""
        assert costs.shape == self.targets.shape
        arriving = np.cumsum(np.bincount(self.targets, minlength=len(self.starts) - 1))
        starts = self.starts.copy()
        starts[1:] += arriving.astype(np.uint32)
        targets, doubled = np.empty(2 * len(costs), np.uint16), np.empty(2 * len(costs), f32)
        _mirror(self.starts, self.targets, costs, starts.copy(), targets, doubled)
        return starts, targets, doubled


class RegionSimilarity:
    """Keeps each pair's colour and texture similarity until either histogram is recounted."""

    def __init__(self, count: int, *, two_layers: bool = True) -> None:
        self._two_layers = two_layers
        self._last = Links(
            np.zeros(count + 1, np.uint32), np.empty(0, np.uint16), np.empty((0, 3), f32)
        )

    def update(self, graph: Graph, histograms: np.ndarray, changed: np.ndarray) -> Links:
        last, count = self._last, len(graph.sides)
        assert histograms.shape == (count, 4 * BINS) and len(last.starts) == count + 1
        degrees = np.diff(graph.starts)
        room = (
            int(np.square(degrees).sum() + degrees.sum()) // 2 + 1
        )  # every path of one or two edges
        starts, targets = np.zeros(count + 1, np.uint32), np.empty(room, np.uint16)
        features = np.zeros((room, 3), f32)
        edges, marks = (graph.starts, graph.targets, graph.lengths), np.full(count, -1, np.int32)
        _link(*edges, self._two_layers, np.zeros(count, f32), marks, starts, targets, features)
        marks.fill(-1)
        _compare(
            starts,
            targets,
            features,
            last.starts,
            last.targets,
            last.features,
            histograms,
            changed,
            marks,
        )
        self._last = Links(starts, targets[: starts[-1]], features[: starts[-1]])
        return self._last


@kernel
def _link(
    starts: np.ndarray,
    neighbours: np.ndarray,
    lengths: np.ndarray,
    two_layers: bool,
    perimeters: np.ndarray,
    linked_to: np.ndarray,
    link_starts: np.ndarray,
    targets: np.ndarray,
    features: np.ndarray,
) -> None:
    """Link neighbours, with eq. 7, and then neighbours' neighbours, which share no border."""
    for n in range(perimeters.size):
        for edge in range(starts[n], starts[n + 1]):
            perimeters[n] += lengths[edge]
    links = np.uint64(0)
    for n in range(perimeters.size):
        for edge in range(starts[n], starts[n + 1]):
            m = neighbours[edge]
            if m > n:
                linked_to[m], targets[links] = n, m
                features[links, 2] = lengths[edge] / min(perimeters[n], perimeters[m])
                links += np.uint64(1)
        for edge in range(starts[n], starts[n + 1] if two_layers else starts[n]):
            for onward in range(starts[neighbours[edge]], starts[neighbours[edge] + 1]):
                targets[links] = m = neighbours[onward]
                links += np.uint64((m > n) & (linked_to[m] != n))
                linked_to[m] = n
        link_starts[n + 1] = links


@kernel
def _compare(
    starts: np.ndarray,
    targets: np.ndarray,
    features: np.ndarray,
    last_starts: np.ndarray,
    last_targets: np.ndarray,
    last_features: np.ndarray,
    histograms: np.ndarray,
    changed: np.ndarray,
    last_link: np.ndarray,
) -> None:
    """Fill in f_c and f_t, each 1 − χ², or copy them from the last frame's link."""
    width = histograms.shape[1]
    for n in range(changed.size):
        for link in range(last_starts[n], last_starts[n + 1]):
            last_link[last_targets[link]] = link
        for link in range(starts[n], starts[n + 1]):
            m = targets[link]
            known = last_link[m]
            if (known >= last_starts[n]) & ~(changed[n] | changed[m]):
                features[link, 0], features[link, 1] = (
                    last_features[known, 0],
                    last_features[known, 1],
                )
                continue
            total = texture = f32(0)
            for k in range(width):
                p, q = histograms[n, k], histograms[m, k]
                term = (p - q) * (p - q) / (p + q + f32(1e-9))
                total += term
                texture += term if np.int32(k) >= np.int32(3 * BINS) else f32(0)
            features[link, 0] = f32(1) - (total - texture) * f32(0.5 / 3)
            features[link, 1] = f32(1) - texture * f32(0.5)


@kernel
def _mirror(
    starts: np.ndarray,
    targets: np.ndarray,
    costs: np.ndarray,
    free: np.ndarray,
    out_targets: np.ndarray,
    out_costs: np.ndarray,
) -> None:
    for n in range(starts.size - 1):
        for link in range(starts[n], starts[n + 1]):
            m = targets[link]
            out_targets[free[n]], out_targets[free[m]] = m, n
            out_costs[free[n]] = out_costs[free[m]] = costs[link]
            free[n] += 1
            free[m] += 1
