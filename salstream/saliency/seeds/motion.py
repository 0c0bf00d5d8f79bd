"""Seeds from motion and the border, with no trained weights."""

import cv2
import numpy as np
from numpy import float32 as f32

from salstream.saliency.affinity import Affinity
from salstream.saliency.bip import Seeds
from salstream.saliency.flow import Flow
from salstream.saliency.graph import BOTTOM, LEFT, RIGHT, TOP
from salstream.saliency.scaling import size_of
from salstream.saliency.seeds.boundary import BoundaryCue, stretch
from salstream.saliency.seeds.movement import Movement
from salstream.saliency.superpixels import CUE, Regions

CLEAR_MOTION = 0.15  # below this much evidence in every region, the border decides alone
FOREGROUND_ABOVE = 0.5
BACKGROUND_BELOW = 0.1
TOUCHED_SHARE = 0.2
PW=1.0
PM=1.0
PC=1.0
SG=.15
KEEP=.5


class MotionCue:
    def __init__(self) -> None:
        self._movement, self._boundary = Movement(), BoundaryCue()

    def look(self, rgb: np.ndarray, flow: Flow | None, out: np.ndarray) -> None:
        if flow is not None:
            cv2.resize(cv2.convertScaleAbs(self._movement.update(flow), alpha=255), size_of(out), out)

    def seeds(self, regions: Regions, affinity: Affinity) -> Seeds:
        sides, motion = affinity.graph.sides, regions.means[CUE] / 255
        if motion.max() < CLEAR_MOTION:
            return self._boundary.seeds(regions, affinity)
        motion = stretch(motion)
        colours = affinity.features[:3]
        apart = np.sqrt(np.square(colours[:, :, None] - colours[:, None]).sum(axis=0))
        border = (sides & ~touched_sides(sides, motion, apart) > 0) & (motion < 0.5)
        if not border.any():
            border = motion <= np.median(motion)
        unlike, reach = self._boundary.coarse_maps(affinity, border)
        mu = affinity.features
        near = np.exp(-(apart**2+.3*np.square(mu[3:,:,None]-mu[3:,None]).sum(0))/(2*SG**2))
        alike = stretch(near@motion/near.sum(1))
        score = stretch(motion**PM * alike**PC * (unlike * (1 - reach) + 0.02) ** PW)**(1/(PM+PC+PW))
        return Seeds(score > FOREGROUND_ABOVE, border | (score < BACKGROUND_BELOW))


def touched_sides(sides: np.ndarray, motion: np.ndarray, apart: np.ndarray) -> np.uint8:
    """The sides along which much moves, or looks like what moves and like no other side."""
    moving, touched = motion > 0.5, 0
    to_moving = apart[:, moving].min(axis=1)
    for side in (TOP, BOTTOM, LEFT, RIGHT):
        along = sides & side > 0
        others = (sides > 0) & ~along & ~moving
        to_others = apart[along][:, others].min(axis=1, initial=1e3)
        if (moving[along] | (3 * to_moving[along] < to_others)).mean() > TOUCHED_SHARE:
            touched |= side
    return np.uint8(touched)
