"""Seeds from a network's map, carried along the flow between runs and fused with motion."""

import cv2
import numpy as np

from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds
from salstream.saliency.flow import Flow
from salstream.saliency.scaling import size_of
from salstream.saliency.seeds.network import LOGIT_LIMIT, Network
from salstream.saliency.superpixels import CUE, Regions

FOREGROUND_ABOVE = 0.7
BACKGROUND_BELOW = 0.1
_STEPS = 127 / LOGIT_LIMIT
_SIGMOID = np.rint(255 / (1 + np.exp((128 - np.arange(256)) / _STEPS))).astype(np.uint8)


class LearnedCue:
    def __init__(self, network: Network, pixels: int) -> None:
        self._network, self._pixels = network, pixels
        self._logits = np.empty(0, np.float32)
        self._age = 0

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        self._age += 1
        if flow is None:
            self._logits = self._network.logits(rgb, self._pixels)
        else:
            self._logits = flow.carry(cv2.resize(self._logits, size_of(flow.after)))
            if self._age >= 4:
                self._age = 0
                fresh = cv2.resize(self._network.logits(rgb, self._pixels), size_of(flow.after))
                self._logits = 0.5 * (self._logits + fresh)
        steps = cv2.convertScaleAbs(self._logits, alpha=_STEPS, beta=128)
        cv2.LUT(cv2.resize(steps, size_of(rgb)), _SIGMOID, out)

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds:
        cue = regions.means[CUE] / 255
        return Seeds((cue > FOREGROUND_ABOVE) & (regions.sizes > 0), cue < BACKGROUND_BELOW)
