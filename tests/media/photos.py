"""HEIC photos, made as a phone makes them."""

import numpy as np
import pillow_heif


def make_heic(path, pixels, mode=None, **options):
    """16-bit pixels are stored in 10 bits. `options` are pillow-heif's."""
    mode = mode or ("L" if pixels.ndim == 2 else "RGBA"[: pixels.shape[2]])
    mode += ";16" if pixels.dtype == np.uint16 else ""
    options = {"quality": 90, "enc_params": {"preset": "ultrafast"}} | options
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), path, **options)
    return path
