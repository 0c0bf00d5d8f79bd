"""An exponential that vectorises. The C library's does not, and all-pairs kernels take N²."""

import numba
import numpy as np
from numpy import float32 as f32


@numba.njit(inline="always")
def decay(x: f32) -> f32:
    """exp(−x) for x ≥ 0, within 1e-4 of its value, and no smaller than exp(−40)."""
    power = min(x, f32(40)) * f32(-1.442695)
    whole = np.floor(power)
    t = power - whole
    fraction = f32(0.99992522) + t * (f32(0.69583354) + t * (f32(0.22606716) + t * f32(0.07802452)))
    return fraction * np.int32(np.int32(whole) + 127 << 23).view(f32)
