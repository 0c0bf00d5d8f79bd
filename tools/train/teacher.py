"""Store DINOv2's patch features of every training photo, for `train.py --teacher`.

python tools/train/teacher.py DATA teacher.npy
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from data import Pair, as_input, load_pairs
from transformers import AutoModel

GRID = 14
CHANNELS = 64
BATCH = 16


def patch_features(model: torch.nn.Module, pairs: list[Pair]) -> torch.Tensor:
    """(len(pairs), GRID², 384) features of the photos, each squeezed to a square."""
    side = GRID * model.config.patch_size
    rgb = [cv2.resize(p.rgb, (side, side), interpolation=cv2.INTER_AREA) for p in pairs]
    return model(as_input(rgb).bfloat16()).last_hidden_state[:, 1:].float()


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    torch.manual_seed(0)
    pairs = load_pairs(args.data)
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval().bfloat16()
    sample = patch_features(model, pairs[::40]).flatten(0, 1)
    mean = sample.mean(0)
    axes = torch.pca_lowrank(sample, q=CHANNELS, niter=4)[2]
    features = np.empty((len(pairs), GRID, GRID, CHANNELS), np.float16)
    for start in range(0, len(pairs), BATCH):
        reduced = (patch_features(model, pairs[start : start + BATCH]) - mean) @ axes
        features[start : start + BATCH] = reduced.unflatten(1, (GRID, GRID)).numpy()
        print(f"\r{start} of {len(pairs)}", end="", flush=True)
    np.save(args.out, features)


if __name__ == "__main__":
    main()
