"""Turns a user's few options into the parts that analyse a shot."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from salstream.saliency.flow import FlowEstimator
from salstream.saliency.gwb.refiner import GwbSettings
from salstream.saliency.gwb.weights import SimilarityWeights
from salstream.saliency.seeds import Cue
from salstream.saliency.seeds.boundary import BoundaryCue
from salstream.saliency.seeds.motion import MotionCue
from salstream.saliency.shot import Shot
from salstream.saliency.superpixels import Grid, Superpixels
from salstream.scaling import Size
from salstream.settings.detection import Detection


@dataclass(frozen=True)
class Recipe:
    still: bool
    new_cue: Callable[[], Cue]
    gwb: GwbSettings
    new_flow: Callable[[], FlowEstimator] | None = None
    regions: int = 400
    cell: int = 12
    compactness: float = 22
    cue_weight: float = 0

    @classmethod
    def of(cls, settings: Detection, *, still: bool, appearance_only: bool) -> Recipe:
        gwb = GwbSettings()
        if settings.similarity is not None:
            gwb = GwbSettings(SimilarityWeights.load(settings.similarity))
        if settings.seeds == "learned":
            # onnxruntime takes a while to import, and the other seeds do not need it.
            from salstream.saliency.seeds.learned import LearnedCue
            from salstream.saliency.seeds.network import load_network

            cue = partial(
                LearnedCue,
                load_network(settings.model),
                still=still,
                use_motion=not appearance_only,
            )
            flow, gwb = partial(FlowEstimator, fine=False), replace(gwb, trust=1)
            return cls(still, cue, gwb, flow, regions=1000 if still else 400, cue_weight=60)
        if settings.seeds == "motion" and not still:
            return cls(still, MotionCue, gwb, partial(FlowEstimator, fine=True))
        return cls(still, BoundaryCue, gwb, cell=18 if still else 12, compactness=32)

    def grid(self, size: Size) -> Grid:
        return Grid.fitting(size, self.regions, self.cell)

    def new_shot(self, size: Size) -> Shot:
        superpixels = Superpixels(self.grid(size), self.compactness, self.cue_weight)
        return Shot(
            superpixels, self.new_cue(), self.new_flow() if self.new_flow else None, self.gwb
        )
