"""A small scene with a true mask."""

from functools import cache
from itertools import islice

import numpy as np

from tools import make_samples

SIZE = 320, 176


@cache
def moving_cup():
    """Twelve frames of a cup crossing a lawn, and their masks. Grain makes every block costly."""
    rng = np.random.default_rng(0)
    images, masks = zip(*islice(make_samples.frames(SIZE), 0, make_samples.CUT, 5), strict=True)
    grainy = [rgb + rng.normal(0, 6, (*rgb.shape[:2], 1)) for rgb in images]
    return [rgb.clip(0, 255).astype(np.uint8) for rgb in grainy], np.array(masks)
