"""The training pairs, and the split that chooses between models."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


@dataclass(frozen=True)
class Pair:
    """A photo and its mask. `index` is its place among all the pairs."""

    index: int
    source: str
    held_out: bool
    rgb: np.ndarray
    mask: np.ndarray


def load_pairs(root: Path) -> list[Pair]:
    """Read `root/{duts,portraits}/{images,masks}`. A hash of the name holds out one pair in 20."""
    pairs: list[Pair] = []
    for source in ("duts", "portraits"):
        masks = {path.stem: path for path in (root / source / "masks").iterdir()}
        for path in sorted((root / source / "images").iterdir()):
            rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            mask = cv2.imread(str(masks[path.stem]), cv2.IMREAD_GRAYSCALE)
            held_out = zlib.crc32(path.stem.encode()) % 20 == 0
            pairs.append(Pair(len(pairs), source, held_out, rgb, mask))
    return pairs


def as_input(images: Sequence[np.ndarray]) -> torch.Tensor:
    """A channels-last batch with ImageNet's normalisation."""
    matrix = np.hstack([np.diag(1 / (255 * STD)), -(MEAN / STD)[:, None]])
    rows = cv2.transform(np.concatenate(images).astype(np.float32), matrix)
    return torch.from_numpy(rows).unflatten(0, (len(images), -1)).permute(0, 3, 1, 2)
