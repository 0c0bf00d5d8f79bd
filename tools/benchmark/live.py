"""Measure `salstream webcam` at 720p and 30 fps with no window.

    python -m tools.benchmark.live [VIDEO] [--seconds 20] [-- MORE WEBCAM OPTIONS]
    python -m tools.benchmark.live [VIDEO] --soak 600

The first runs the command on a paced file and on two loopback streams. The second records a blurred
loopback stream, and prints memory and latency for each tenth of the run (Linux only).
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import av
import cv2
import numpy as np

import salstream
from salstream.pipeline.live.status import LiveProgress
from salstream.pipeline.reports import Progress
from tools.loopback import LoopbackCamera

ROOT = Path(__file__).resolve().parents[2]
SIZE, FPS, FRAMES = (1280, 720), 30, 150
TARGETS = {"dropped": 0.01, "p95_ms": 1000 / FPS / 2, "cpu": 0.25}


def images(video: Path) -> Iterator[np.ndarray]:
    with av.open(video) as container:
        for frame in islice(container.decode(video=0), FRAMES):
            yield cv2.resize(frame.to_ndarray(format="rgb24"), SIZE)


def measure(name: str, source: list[str], folder: Path, seconds: float, more: list[str]) -> bool:
    stats = folder / "stats.json"
    command = [sys.executable, "-m", "salstream", "webcam", *source, "--no-window", "--quiet"]
    command += ["--duration", str(seconds), "--stats", str(stats), "--overwrite", *more]
    subprocess.run(command, cwd=ROOT, check=True)
    run = json.loads(stats.read_text())
    got = run | run["latency"] | {"dropped": run["dropped"] / (run["frames"] + run["dropped"])}
    missed = [figure for figure, most in TARGETS.items() if got[figure] >= most]
    verdict = f"missed {', '.join(missed)}" if missed else "met"
    print(
        f"{name:18}{run['frames']:7}{got['dropped']:9.1%}{got['median_ms']:11.1f}"
        f"{got['p95_ms']:8.1f}{got['cpu']:11.1%}  {verdict}"
    )
    return not missed


def speed(video: Path, folder: Path, seconds: float, more: list[str]) -> bool:
    file = folder / "720p.mp4"
    with av.open(file, "w") as output:
        stream = output.add_stream("libx264", FPS, {"preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = SIZE
        stream.cctx.pix_fmt = "yuv420p"
        for image in images(video):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        output.mux(stream.encode(None))
    print(f"{'source':18} frames  dropped  median ms  p95 ms  of a core")
    met = [measure("paced file", [str(file), "--loop"], folder, seconds, more)]
    for codec in ("h264", "mjpeg"):
        with LoopbackCamera(images(video), codec, FPS) as camera:
            met.append(measure(f"{codec} over HTTP", [camera.url], folder, seconds, more))
    return all(met)


def soak(video: Path, folder: Path, seconds: float) -> bool:
    samples: list[tuple[float, ...]] = []

    def sample(progress: Progress) -> None:
        if isinstance(progress, LiveProgress) and (latency := progress.stats.latency):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            resident_mb = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
            samples.append((resident_mb, latency.median_ms, latency.p95_ms, os.getloadavg()[0]))

    cv2.setNumThreads(1)  # as the command line does
    with LoopbackCamera(images(video), "h264", FPS) as camera:
        report = salstream.webcam(
            camera.url,
            view="blur",
            window=False,
            record=folder / "soak.mp4",
            preset="ultrafast",
            duration=seconds,
            progress=sample,
        )
    tenths = [[median(column) for column in part.T] for part in np.array_split(samples, 10)]
    print("until s  memory MB  median ms  p95 ms  machine load")
    for index, figures in enumerate(tenths, 1):
        print("{:7.0f}{:11.1f}{:11.1f}{:8.1f}{:14.1f}".format(seconds * index / 10, *figures))
    print(f"{report.stats.frames:,} frames, {report.stats.dropped:,} dropped", *report.notes)
    early, late = np.median(tenths[:3], axis=0), np.median(tenths[-3:], axis=0)
    return bool(late[0] < 1.05 * early[0] and late[1] < 1.5 * early[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path, nargs="?", default=ROOT / "samples" / "clip.mp4")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--soak", type=float, metavar="SECONDS")
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, more = parser.parse_args(sys.argv[1:own]), sys.argv[own + 1 :]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.soak:
            met = soak(arguments.video, Path(folder), arguments.soak)
        else:
            met = speed(arguments.video, Path(folder), arguments.seconds, more)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
