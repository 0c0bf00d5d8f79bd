"""The `roi` method: a coarser quantiser for the blocks of the background."""

import numpy as np
from numpy.typing import NDArray

from salstream.effects.bits.background import Blocks

CAP_QP = 5.25  # at strength 1; six steps double the quantiser


def offsets_qp(background: Blocks, strength: float) -> NDArray[np.float32]:
    """Zero on the subject and never negative, so the rate setting is the subject's quality."""
    return background * np.float32(CAP_QP * strength)
