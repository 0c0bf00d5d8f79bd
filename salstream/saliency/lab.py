"""sRGB to CIELab (D65), in planes of bytes."""

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel

L_UNIT = 100 / 255  # one step of the L plane in CIELab units; a and b are offset by 128


def to_planes(rgb: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 to (4, H, W) uint8: L, a, b, and a plane of zeros for a seed cue."""
    assert rgb.shape[2] == 3 and rgb.dtype == np.uint8
    planes = np.zeros((4, *rgb.shape[:2]), np.uint8)
    # A read-only array is another type to numba, and would be compiled for separately.
    _convert(np.require(rgb, requirements=("C", "W")).ravel(), *planes.reshape(4, -1)[:3])
    return planes


# Polynomials stand in for the two powers so that the loop vectorises. Each is within 0.1 of L.
@kernel
def _linear(value: np.uint8) -> f32:
    v = f32(value) * f32(1 / 255)
    power = f32(0.52009794) + v * f32(-0.11445326)
    power = f32(0.00110442) + v * (f32(0.02730598) + v * (f32(0.56518665) + v * power))
    return power if v > f32(0.04045) else v * f32(1 / 12.92)


@kernel
def _compress(t: f32) -> f32:
    s = np.sqrt(np.sqrt(t))
    root = f32(-0.0299524) + s * (f32(0.62346875) + s * (f32(0.51455075) + s * f32(-0.10827279)))
    return root if t > f32(0.008856) else f32(7.787) * t + f32(16 / 116)


@kernel
def _convert(rgb: np.ndarray, light: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    for i in range(light.size):
        red, green, blue = _linear(rgb[3 * i]), _linear(rgb[3 * i + 1]), _linear(rgb[3 * i + 2])
        x = _compress(f32(0.433953) * red + f32(0.376219) * green + f32(0.189828) * blue)
        y = _compress(f32(0.212671) * red + f32(0.715160) * green + f32(0.072169) * blue)
        z = _compress(f32(0.017758) * red + f32(0.109477) * green + f32(0.872765) * blue)
        light[i] = np.int32(f32(116 * 2.55) * y + f32(0.5 - 16 * 2.55))
        a[i] = np.int32(f32(500) * (x - y) + f32(128.5))
        b[i] = np.int32(f32(200) * (y - z) + f32(128.5))
