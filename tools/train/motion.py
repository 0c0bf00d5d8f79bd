"""Made-up motion evidence for photos, as rough as what optical flow gives on real footage."""

import cv2
import numpy as np

STRIDE = 4


def _field(rng: np.random.Generator, shape: tuple[int, int], cells: int) -> np.ndarray:
    """Smooth noise in [0, 1]."""
    coarse = rng.random((cells, cells), np.float32)
    return np.clip(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), 0, 1)


def fake_motion(
    rng: np.random.Generator, rgb: np.ndarray, mask: np.ndarray, *, reliable: bool
) -> np.ndarray:
    """A float32 map in [0, 1] at stride 4.

    Often only a limb moves, flat parts show nothing, the evidence spills and trails, and leaves,
    water or parallax move too. Unless `reliable`, the subject may not move at all.
    """
    size = mask.shape[1] // STRIDE, mask.shape[0] // STRIDE
    subject = cv2.resize(mask, size, interpolation=cv2.INTER_AREA) / np.float32(255)
    grey = cv2.resize(rgb[..., 1], size, interpolation=cv2.INTER_AREA)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    texture = np.minimum(edges / np.float32(rng.uniform(10, 60)), 1)

    moving = np.zeros_like(subject)
    if reliable or rng.random() < 0.88:
        spilt = cv2.dilate(subject, np.ones(rng.integers(1, 5, 2), np.uint8))
        parts = _field(rng, subject.shape, rng.integers(3, 11)) ** rng.choice([0.3, 0.7, 1.5, 3, 6])
        if not reliable and subject.any() and rng.random() < 0.3:  # a speaker's hands
            spot = np.zeros_like(subject)
            spot.flat[rng.choice(np.flatnonzero(subject))] = 1
            spot = cv2.GaussianBlur(spot, (0, 0), rng.uniform(0.1, 0.25) * subject.sum() ** 0.5 + 1)
            parts = spot / spot.max()
        moving = spilt * parts * texture
        if rng.random() < 0.4:
            shift = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.normal(0, 1.5)]])
            moving = np.maximum(moving, cv2.warpAffine(moving, shift, size) * rng.uniform(0.2, 0.7))
        moving /= moving.max() + 1e-3
    stray = _field(rng, subject.shape, rng.integers(3, 14)) ** rng.uniform(2, 10) * texture
    if rng.random() < 0.3:  # near ground slides past a moving camera
        stray *= np.linspace(0, 1.2, size[1], dtype=np.float32)[:, None] ** 2
    loudness = rng.choice([0, 0.1, 0.3, 0.6] if reliable else [0, 0.1, 0.3, 0.6, 1.2])
    evidence = np.maximum(moving, stray * np.float32(loudness))
    evidence = cv2.GaussianBlur(evidence, (0, 0), rng.uniform(0.5, 1.4))
    evidence *= rng.uniform(0.6, 1.3) / (evidence.max() + 0.02)
    return (np.minimum(evidence, 1) ** rng.uniform(0.6, 1.1)).astype(np.float32)
