"""The training pairs, and the split that chooses between models."""

import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

GREY, UNIT = 128, 64  # the network's input is (byte - GREY) / UNIT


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
    sources = ("duts", "portraits")
    images = [path for source in sources for path in sorted((root / source / "images").iterdir())]
    masks = {path.stem: path for source in sources for path in (root / source / "masks").iterdir()}

    def read(index: int) -> Pair:
        path = images[index]
        rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        mask = cv2.imread(str(masks[path.stem]), cv2.IMREAD_GRAYSCALE)
        return Pair(index, path.parts[-3], zlib.crc32(path.stem.encode()) % 20 == 0, rgb, mask)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(read, range(len(images))))


def as_input(images: Sequence[np.ndarray]) -> torch.Tensor:
    """A channels-last batch."""
    return (torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float() - GREY) / UNIT
