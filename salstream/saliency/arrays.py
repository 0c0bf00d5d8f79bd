"""The checks that stand between a caller's arrays and the kernels, which check nothing."""

import cv2
import numpy as np

from salstream.errors import InputError

MAX_PIXELS = 256_000_000


def _checked(array: object, name: str) -> np.ndarray:
    if not isinstance(array, np.ndarray):
        raise InputError(f"the {name} must be a NumPy array, not {type(array).__name__}")
    if array.size == 0:
        raise InputError(f"the {name} is empty: its shape is {array.shape}")
    if array.ndim >= 2 and array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise InputError(f"the {name} has more than {MAX_PIXELS:,} pixels: scale it down first")
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def checked_image(image: object) -> np.ndarray:
    """`image` as (H, W), (H, W, 3) or (H, W, 4) uint8, without a copy."""
    pixels = _checked(image, "image")
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))):
        raise InputError(
            f"the image must have shape (H, W, 3), (H, W, 4) or (H, W), not {pixels.shape}"
        )
    if pixels.dtype != np.uint8:
        raise InputError(f"the image must be uint8 with values 0 to 255, not {pixels.dtype}")
    return pixels


def checked_map(prior: object) -> np.ndarray:
    """`prior` as (H, W) float32 in [0, 1].

    Floats are taken as they are, booleans and integers that go no higher than 1 as a mask, and
    uint8 and uint16 by their full range.
    """
    values = _checked(prior, "prior")
    if values.ndim != 2:
        raise InputError(f"the prior must have shape (H, W), not {values.shape}")
    if values.dtype.kind not in "buif":
        raise InputError(f"the prior must hold numbers, not {values.dtype}")
    low, high = float(values.min()), float(values.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise InputError("the prior holds NaN or infinite values")
    if values.dtype in (np.uint8, np.uint16) and high > 1:
        return values / np.float32(np.iinfo(values.dtype).max)
    # Cubic resizing and rounding overshoot a little.
    if low < -0.01 or high > 1.01:
        raise InputError(f"the prior must lie in [0, 1], but runs from {low:g} to {high:g}")
    return np.clip(values, 0, 1).astype(np.float32)


def to_rgb(image: np.ndarray, *, bgr: bool) -> np.ndarray:
    """A checked image as contiguous RGB. What is transparent turns white, as on a page."""
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    if image.shape[2] == 4:
        alpha = image[..., 3:] * np.float32(1 / 255)
        image = np.rint(255 + alpha * (image[..., :3] - np.float32(255))).astype(np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if bgr else np.ascontiguousarray(image)
