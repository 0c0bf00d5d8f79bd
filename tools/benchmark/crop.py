"""How well `crop` frames labelled video and portraits, beside a centre crop.

    python -m tools.benchmark.crop DATA

The folder holds davis/NAME.mp4 with a mask for each frame in davis/NAME/, and portraits/images/
with portraits/masks/. Speed is measured by `tools.benchmark.files`.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

import salstream
from salstream.evaluation.framing import CropScore, CropScorer
from salstream.media.reading.files import open_source
from salstream.media.reading.maps import read_map


def quality(folder: Path) -> None:
    """The plan of `crop` itself, and the planner alone, given the true masks as its maps."""

    def show(name: str, score: CropScore) -> None:
        shares = f"{score.centre:8.1%}{score.kept:8.1%}{score.best:8.1%}"
        print(f"{name:18}{shares}{score.gap_closed:8.2f}{score.jitter_px:8.2f}")

    print(f"{'':18}  centre    kept    best     gap  jitter")
    scores, ideal_scores = [], []
    for clip in sorted(folder.glob("*.mp4")):
        scorer, ideal = CropScorer(), CropScorer()
        masks = map(read_map, sorted(clip.with_suffix("").iterdir()))
        for frame, mask in zip(open_source(clip).frames(), masks, strict=True):
            scorer.add(None, mask, frame.time)
            ideal.add(mask, mask, frame.time)
        scores.append(scorer.finish(salstream.crop(clip, render=False).plan))
        ideal_scores.append(ideal.finish())
        show(clip.stem, scores[-1])
    show("mean", CropScore.mean(scores))
    show("with true masks", CropScore.mean(ideal_scores))


def heads(folder: Path) -> None:
    """How often the top of the head is in a crop wider than the portrait."""
    aspects = ["1:1", "4:3", "16:9"]
    rows = []
    for image in sorted((folder / "images").iterdir()):
        mask = read_map(next((folder / "masks").glob(f"{image.stem}.*"))) > 0.5
        top = mask.any(axis=1).argmax()
        plans = salstream.crop(image, aspect=aspects, render=False).plans.values()
        windows = [plan.windows_at(0)[0] for plan in plans]
        rows.append([(y <= top, (len(mask) - height) / 2 <= top) for _, y, _, height in windows])
    print(f"top of the head kept, of {len(rows)}")
    for aspect, (ours, centre) in zip(aspects, np.sum(rows, axis=0), strict=True):
        print(f"{aspect:>5}: crop {ours}, centre crop {centre}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not all((folder / name).is_dir() for name in ("davis", "portraits")):
        parser.error(f"{folder} must hold davis/ and portraits/")
    cv2.setNumThreads(1)
    quality(folder / "davis")
    heads(folder / "portraits")


if __name__ == "__main__":
    main()
