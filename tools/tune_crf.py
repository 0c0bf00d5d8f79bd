"""Cross-validate the CRF's parameters: `python -m tools.tune_crf DATASET`.

GWB refines the boundary-seeded map of each image under each setting of a grid. Each fold is then
scored with the setting that did best on the other folds.
"""

import argparse
from dataclasses import replace
from itertools import product

import numpy as np

from salstream import Detector
from salstream.evaluation.datasets import Dataset
from salstream.evaluation.metrics import score
from salstream.saliency.gwb.crf import CrfSettings
from salstream.saliency.gwb.refiner import GwbSettings

FOLDS = 5
GRID = [
    CrfSettings(
        appearance_weight=first, smoothness_weight=second, theta_alpha=alpha, theta_beta=beta
    )
    for first, second, alpha, beta in product(
        (1.5, 3, 6), (0.3, 1), (0.12, 0.25, 0.5), (0.08, 0.15, 0.3)
    )
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--every", type=int, default=40, help="take one image in this many")
    given = parser.parse_args()

    detector = Detector(seeds="boundary", refine=True, reuse=False)
    scores = []
    for item in Dataset.open(given.dataset).items[:: given.every]:
        for frame, truth, _ in item.frames():
            scores.append([])
            for crf in GRID:
                detector.recipe = replace(detector.recipe, gwb=GwbSettings(crf=crf))
                scores[-1].append(score(detector.process(frame.rgb).map, truth).mean_f)

    table, folds = np.array(scores), np.arange(len(scores)) % FOLDS
    chosen = np.array([table[folds != fold].mean(axis=0).argmax() for fold in range(FOLDS)])
    tuned, default = (
        table[np.arange(len(table)), chosen[folds]],
        table[:, GRID.index(CrfSettings())],
    )
    error = (tuned - default).std() / len(table) ** 0.5
    print(f"mean-F on {len(table)} images: default {default.mean():.4f}")
    print(f"cross-validated {tuned.mean():.4f}, with a standard error of {error:.4f} on the gain")
    print(f"best on all, {table.mean(axis=0).max():.4f}: {GRID[table.mean(axis=0).argmax()]}")


if __name__ == "__main__":
    main()
