"""The BIP paper's seeds (section 2.1): the border is background, and what is unlike it is not."""

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds, spread
from salstream.saliency.flow import Flow
from salstream.saliency.superpixels import Regions

CLUSTERS = 4  # K
DIFFUSION_STEPS = 20  # T₁
ALPHA = 0.001
GAMMA = 0.02
_MAX_ITERATIONS = 20


class BorderClusters:
    """K-means of the border's colours, started from the last frame's centres."""

    def __init__(self) -> None:
        self.centres: np.ndarray | None = None

    def update(self, colours: np.ndarray) -> np.ndarray:
        """The cluster of each column of contiguous (3, M) float32 colours."""
        if self.centres is None:
            groups = np.array_split(np.argsort(colours[0], kind="stable"), CLUSTERS)
            self.centres = np.array([colours[:, g].sum(1) / max(len(g), 1) for g in groups], f32)
        members = np.full(colours.shape[1], CLUSTERS, np.uint8)
        _lloyd(colours, self.centres, members, np.empty((CLUSTERS, 4), f32))
        return members


class BoundaryCue:
    """The coarse saliency map of eq. 5, for one shot."""

    def __init__(self) -> None:
        self._clusters = BorderClusters()

    def coarse_maps(self, affinity: Affinity, border: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """S_F and S_B per region, each stretched to [0, 1]. `border` is (N,) booleans."""
        colours = np.ascontiguousarray(affinity.features[:3, border])
        members = self._clusters.update(colours)
        sums = np.zeros((CLUSTERS, len(border)), f32)
        _sum_distances(affinity.features, colours, members, sums)
        sizes = np.bincount(members, minlength=CLUSTERS).astype(f32)
        unlike = (sums[sizes > 0] / sizes[sizes > 0, None]).min(axis=0)  # eq. 1

        graph, reach = affinity.graph, border.astype(f32)  # eq. 4
        everywhere, spare = np.ones_like(border), np.empty_like(reach)
        edges = graph.starts, graph.targets, affinity.transitions
        spread(*edges, everywhere, border, reach, spare, DIFFUSION_STEPS)  # eq. 3
        reach[graph.starts[1:] == graph.starts[:-1]] = 1  # a region without pixels is not salient
        return stretch(unlike), stretch(reach)

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        """This cue works on regions alone."""

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds:
        border = affinity.graph.sides > 0
        unlike, reach = self.coarse_maps(affinity, border)
        return Seeds(stretch(unlike / (reach + f32(ALPHA))) > GAMMA, border)  # eq. 5


def stretch(values: np.ndarray) -> np.ndarray:
    values = values - values.min()
    return values / max(values.max(), f32(1e-6))


@kernel
def _lloyd(colours: np.ndarray, centres: np.ndarray, members: np.ndarray, sums: np.ndarray) -> None:
    for _ in range(_MAX_ITERATIONS):
        moved, worst, worst_distance = False, 0, f32(0)
        for k in range(CLUSTERS):
            sums[k, 0] = sums[k, 1] = sums[k, 2] = sums[k, 3] = 0
        for m in range(members.size):
            nearest, least = 0, f32(1e9)
            for k in range(CLUSTERS):
                distance = f32(0)
                for c in range(3):
                    distance += (colours[c, m] - centres[k, c]) * (colours[c, m] - centres[k, c])
                if distance < least:
                    nearest, least = k, distance
            if least > worst_distance:
                worst, worst_distance = m, least
            moved |= members[m] != nearest
            members[m] = nearest
            for c in range(3):
                sums[nearest, c] += colours[c, m]
            sums[nearest, 3] += 1
        if not moved:
            return
        for k in range(CLUSTERS):
            for c in range(3):
                # An emptied cluster takes the worst-served colour, or it would stay dead all shot.
                centres[k, c] = sums[k, c] / sums[k, 3] if sums[k, 3] else colours[c, worst]


@kernel
def _sum_distances(
    features: np.ndarray, colours: np.ndarray, members: np.ndarray, sums: np.ndarray
) -> None:
    """The sums of eq. 1: from every region to the members of each cluster."""
    for m in range(members.size):
        k, light, a, b = members[m], colours[0, m], colours[1, m], colours[2, m]
        for n in range(sums.shape[1]):
            dl, da, db = features[0, n] - light, features[1, n] - a, features[2, n] - b
            sums[k, n] += np.sqrt(dl * dl + da * da + db * db)
