"""What real footage does to a picture: things in the way, poor light, blur and compression."""

import cv2
import numpy as np

_LUMA = np.array([[0.3, 0.59, 0.11]])


def obstruct(
    rng: np.random.Generator, rgb: np.ndarray, mask: np.ndarray, scenery: np.ndarray
) -> None:
    """Draw posts, rails or branches of `scenery` in front. Thick ones hide the subject."""
    height, width = mask.shape
    lines = np.zeros_like(mask)
    thickness = int(rng.choice([1, 1, 2, 3, 5, 9]))
    angle, spread = rng.integers(2) * np.pi / 2, rng.choice([0.05, 0.3, 1.5])
    for _ in range(rng.integers(1, 3 + 16 // thickness)):
        turn = rng.normal(angle, spread)
        middle = rng.random(2) * (width, height)
        reach = rng.uniform(0.3, 1) * width * np.array([np.cos(turn), np.sin(turn)])
        ends = (middle - reach).astype(int), (middle + reach).astype(int)
        cv2.line(lines, *ends, 255, thickness)
    cv2.copyTo(scenery, lines, rgb)
    if thickness > 2:
        cv2.subtract(mask, lines, mask)


def degrade(rng: np.random.Generator, rgb: np.ndarray) -> np.ndarray:
    """Colour casts, grey footage, dim and uneven light, blur, noise and compression."""
    saturation = 0.0 if rng.random() < 0.06 else rng.uniform(0.6, 1.3)
    mix = saturation * (np.eye(3) + rng.normal(0, 0.05, (3, 3))) + (1 - saturation) * _LUMA
    dim = rng.random() < 0.08
    gain = rng.uniform(0.25, 0.6) if dim else rng.uniform(0.75, 1.2)
    mix *= gain * rng.uniform(0.92, 1.08, (3, 1)) / mix.sum(1, keepdims=True)
    rgb = cv2.transform(rgb, np.hstack([mix, np.full((3, 1), rng.uniform(-15, 20) * gain)]))
    if rng.random() < 0.3:
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.3))
        rgb = cv2.LUT(rgb, curve.astype(np.uint8))
    if rng.random() < 0.2:
        light = rng.integers(45, 160, rng.integers(2, 5, 2), np.uint8)
        light = cv2.cvtColor(cv2.resize(light, rgb.shape[1::-1]), cv2.COLOR_GRAY2RGB)
        rgb = cv2.multiply(rgb, light, scale=1 / 128)
    if rng.random() < 0.15:
        rgb = cv2.blur(rgb, ((3, 3), (5, 1), (3, 1), (1, 3))[rng.integers(4)])
    if dim or rng.random() < 0.05:
        noise = rng.standard_normal(rgb.shape, np.float32) * rng.uniform(1, 5)
        rgb = cv2.add(rgb, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.12:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
        rgb = cv2.imdecode(cv2.imencode(".jpg", rgb, quality)[1], cv2.IMREAD_COLOR)
    return rgb
