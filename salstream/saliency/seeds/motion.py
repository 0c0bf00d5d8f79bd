"""Seeds from motion and the border, with no trained weights."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds
from salstream.saliency.fastexp import decay
from salstream.saliency.flow import Flow
from salstream.saliency.graph import BOTTOM, LEFT, RIGHT, TOP
from salstream.saliency.seeds.boundary import BoundaryCue, stretch
from salstream.saliency.seeds.movement import Movement
from salstream.saliency.superpixels import CUE, Regions
from salstream.scaling import size_of

CLEAR_MOTION = 0.15  # with less evidence than this in every region, the border decides alone
FOREGROUND_ABOVE = 0.5
BACKGROUND_BELOW = 0.15
TOUCHED_SHARE = 0.3
_MOVING = 0.5
_KINSHIP = np.array([[1], [1], [1], [0.55], [0.55]], f32) / 0.15  # 1/σ of L, a, b, x, y


class MotionCue:
    def __init__(self) -> None:
        self._movement, self._boundary = Movement(), BoundaryCue()

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        if flow is not None:
            evidence = cv2.convertScaleAbs(self._movement.update(flow), alpha=255)
            cv2.resize(evidence, size_of(out), out)

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds:
        sides, motion = affinity.graph.sides, regions.means[CUE] / 255
        if motion.max() < CLEAR_MOTION:
            return self._boundary.seeds(regions, affinity)
        motion = stretch(motion)
        moving = motion >= min(_MOVING, motion.max())
        border = (sides & ~touched_sides(sides, moving, affinity.features[:3]) > 0) & ~moving
        if not border.any():
            border = motion <= np.median(motion)
        unlike, reach = self._boundary.coarse_maps(affinity, border)
        # Flat and still parts of a subject show no flow, but look like the parts that do.
        kin = np.empty_like(motion)
        _share_among_kin(affinity.features * _KINSHIP, motion, kin)
        votes = motion * stretch(kin) ** 2 * np.sqrt(unlike * (1 - reach) + f32(0.02))
        score = stretch(votes) ** (1 / 3.5)  # a weighted geometric mean
        return Seeds(score > FOREGROUND_ABOVE, border | (score < BACKGROUND_BELOW))


def touched_sides(sides: np.ndarray, moving: np.ndarray, colours: np.ndarray) -> np.uint8:
    """The sides along which much moves, or looks like what moves and like no other side."""
    edge = sides > 0
    apart = np.sqrt(np.square(colours[:, edge, None] - colours[:, None]).sum(axis=0))
    to_moving, touched = apart[:, moving].min(axis=1), 0
    for side in (TOP, BOTTOM, LEFT, RIGHT):
        along = sides & side > 0
        to_others = apart[:, edge & ~along & ~moving].min(axis=1, initial=1e3)
        subject = moving[edge] | (3 * to_moving < to_others)
        touched |= side * (subject[along[edge]].mean() > TOUCHED_SHARE)
    return np.uint8(touched)


@kernel
def _share_among_kin(features: np.ndarray, motion: np.ndarray, out: np.ndarray) -> None:
    """Each region's Gaussian-weighted mean of all regions' motion, by distance in `features`."""
    for n in range(motion.size):
        total = weight = f32(0)
        for m in range(motion.size):
            squared = f32(0)
            for k in range(5):
                squared += (features[k, m] - features[k, n]) * (features[k, m] - features[k, n])
            kinship = decay(f32(0.5) * squared)
            total += kinship * motion[m]
            weight += kinship
        out[n] = total / weight
