"""Cues that choose the regions BIP starts from."""

from typing import Protocol

import numpy as np

from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds
from salstream.saliency.flow import Flow
from salstream.saliency.superpixels import Regions


class Cue(Protocol):
    """A cue lives for one shot, and is asked twice per frame: before and after the superpixels."""

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        """Write any per-pixel evidence to the zeroed uint8 plane `out`, for regions to average."""

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds: ...
