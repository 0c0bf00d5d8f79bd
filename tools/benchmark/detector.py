"""CPU time of `Detector.process(rgb).map` and of its stages, against the peers in the same run.

    python -m tools.benchmark.detector VIDEO... --peers PYTHON

PYTHON is Python 3.12 or older, in an environment of its own with mediapipe==0.10.21, fast-slic and
numpy<2. The rounds alternate between the peers and salstream, and a figure is the best of its
rounds, averaged over the videos.
"""

import argparse
import subprocess
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from rich import print
from rich.table import Table

from salstream import Detector
from salstream.media.reading.files import open_source

MODES = {
    "boundary": {"seeds": "boundary"},
    "motion": {"seeds": "motion"},
    "default": {},
    "default, refine": {"refine": True},
    "refine, no reuse": {"refine": True, "reuse": False},
}


def time_detector(detector: Detector, frames: np.ndarray) -> Counter[str]:
    """Milliseconds per frame after the first: CPU time in `total`, and wall time per stage."""
    detector.reset()
    detector.process(frames[0])
    times, began_s = Counter[str](), process_time()
    for frame in frames[1:]:
        result = detector.process(frame)
        assert result.map.size
        times.update(result.timings)
    times["total"] = (process_time() - began_s) * 1e3
    return Counter({name: ms / (len(frames) - 1) for name, ms in times.items()})


def measure(
    video: Path, size: tuple[int, int], given: argparse.Namespace, peers: subprocess.Popen
) -> dict[str, Counter[str]]:
    clip = [frame.rgb for frame in islice(open_source(video).frames(), given.frames)]
    frames, small = (np.stack([cv2.resize(rgb, to) for rgb in clip]) for to in (size, (320, 180)))
    detectors = {name: Detector(**options) for name, options in MODES.items()}
    rounds = defaultdict(list)
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "MediaPipe"), frames)
        np.save(Path(folder, "fast-slic"), small)
        for _ in range(given.rounds):
            for peer in "MediaPipe", "fast-slic":
                peers.stdin.write(f"{peer} {Path(folder, peer)}.npy\n")
                rounds[peer].append(Counter(total=float(peers.stdout.readline())))
            for name, detector in detectors.items():
                rounds[name].append(time_detector(detector, frames))
    return {name: min(each, key=lambda times: times["total"]) for name, each in rounds.items()}


def show(size: str, results: list[dict[str, Counter[str]]]) -> None:
    def mean(name: str, *stages: str) -> float:
        return np.mean([sum(result[name][stage] for stage in stages) for result in results])

    names = list(results[0]["default, refine"])[:-1]
    table = Table("", "ms", "× MediaPipe", *names, title=size, box=None)
    for name in results[0]:
        total, stages = mean(name, "total"), (mean(name, stage) for stage in names)
        ratio = total / mean("MediaPipe", "total")
        table.add_row(name, *(f"{v:.2f}" if v else "" for v in (total, ratio, *stages)))
    print(table)
    warm, cold = (mean(name, "superpixels", "similarity") for name in list(MODES)[-2:])
    slic = mean("default", "superpixels") / mean("fast-slic", "total")
    print(
        f"warm superpixels: {slic:.2f} × fast-slic; with similarity, {warm / cold:.2f} × no reuse"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--peers", required=True, metavar="PYTHON")
    parser.add_argument(
        "--sizes", nargs="+", default=["640x360", "854x480", "1920x1080", "3840x2160"]
    )
    parser.add_argument("--frames", type=int, default=48)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    cv2.setNumThreads(0)
    command, pipe = [given.peers, Path(__file__).with_name("peers.py")], subprocess.PIPE
    with subprocess.Popen(
        command, 1, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as peers:
        for size in given.sizes:
            pixels = tuple(map(int, size.split("x")))
            show(size, [measure(video, pixels, given, peers) for video in given.videos])


if __name__ == "__main__":
    main()
