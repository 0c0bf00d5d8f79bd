"""The stages of one frame, in order, and the state they carry until the next cut."""

from dataclasses import dataclass

import cv2
import numpy as np

from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds, propagate
from salstream.saliency.flow import FlowEstimator
from salstream.saliency.graph import GraphBuilder
from salstream.saliency.gwb.refiner import GwbSettings, Refiner
from salstream.saliency.lab import L_UNIT, to_planes
from salstream.saliency.seeds import Cue
from salstream.saliency.steady import Steadier
from salstream.saliency.stopwatch import Stopwatch
from salstream.saliency.superpixels import CUE, A, Grid, L, Regions, Superpixels
from salstream.scaling import resize

COLD_ITERATIONS = 5
WARM_ITERATIONS = 1
_REDNESS = 0.6  # mixed into the flow's grey, or a subject as light as its backdrop would not show
_FLAT = np.array([4 / L_UNIT, 4, 4])  # a frame whose regions span less of L, a and b is flat


@dataclass(frozen=True)
class Analysis:
    """What each stage made of the picture inside the bars. Maps are (H, W) float32."""

    regions: Regions
    cue: np.ndarray  # (H, W) uint8: the seed cue's evidence, where it has any per pixel
    seeds: Seeds
    bip: np.ndarray
    gwb: np.ndarray | None
    final: np.ndarray
    reused: float | None


class Shot:
    """`flow` is None where nothing needs it: a steadier without flow forgets what has moved."""

    def __init__(
        self, superpixels: Superpixels, cue: Cue, flow: FlowEstimator | None, gwb: GwbSettings
    ) -> None:
        self.grid: Grid = superpixels.grid
        self._superpixels, self._cue, self._flow, self._gwb = superpixels, cue, flow, gwb
        self._graphs = GraphBuilder(self.grid)
        self._steadier = Steadier()
        self._refiner: Refiner | None = None
        self._iterations = COLD_ITERATIONS

    def analyse(
        self, rgb: np.ndarray, prior: np.ndarray | None, watch: Stopwatch, *, refine: bool
    ) -> Analysis:
        """`rgb`, and `prior` if there is one, have the grid's size."""
        width, height = self.grid.size
        planes = to_planes(rgb)
        watch.lap("superpixels")
        flow = None
        if self._flow is not None:
            grey = cv2.addWeighted(planes[L], 1, planes[A], _REDNESS, -128 * _REDNESS)
            flow = self._flow.update(resize(grey, (width // 2, height // 2)))
            watch.lap("flow")
        self._cue.look(rgb, flow, planes[CUE])
        watch.lap("seeds")
        regions = self._superpixels.update(planes, self._iterations)
        self._iterations = WARM_ITERATIONS
        watch.lap("superpixels")
        graph = self._graphs.update(regions)
        affinity = Affinity.of(regions, graph)
        watch.lap("graph")

        flat = _is_flat(regions)
        everything = np.ones(self.grid.count, np.bool_)
        seeds = Seeds(~everything, everything) if flat else self._cue.seeds(regions, affinity)
        watch.lap("seeds")
        saliency, _ = propagate(affinity, seeds)
        bip = regions.paint(saliency)
        watch.lap("bip")

        gwb = reused = None
        if refine or prior is not None:
            self._refiner = self._refiner or Refiner(self.grid, self._gwb)
            gwb = self._refiner.refine(planes, regions, graph, saliency, prior, watch)
            reused = self._refiner.reused

        final = bip if gwb is None else gwb
        if not flat:
            final = self._steadier.update(final, planes, flow)
        watch.lap("steady")
        return Analysis(regions, planes[CUE], seeds, bip, gwb, final, reused)


def _is_flat(regions: Regions) -> bool:
    """Slivers are left out, because their means are as noisy as the pixels."""
    colours = regions.means[:CUE].compress(regions.sizes >= regions.grid.cell**2 // 3, axis=1)
    return bool((colours.max(axis=1) - colours.min(axis=1) < _FLAT).all())
