"""Every job on many kinds of input, and every view: `python -m tools.benchmark.matrix VIDEO`.

The inputs are made from VIDEO. Each job is timed in this process and through the command line,
beside plain PyAV with the same encoder settings, which also pays for starting Python.
"""

import argparse
from collections.abc import Callable
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, thread_time
from typing import get_args

import av
import cv2
import numpy as np

import salstream
from salstream.effects.views import draw
from salstream.media.reading.files import open_source
from salstream.settings.detection import Seeds
from salstream.settings.views import View
from tools.benchmark.files import plain, run

JOBS = {"annotate": {}, "compress": {"crf": 24}, "crop": {}}
OTHER_MODES = [
    each for each in product(get_args(Seeds), (False, True)) if each != ("learned", False)
]
type Picture = Callable[[int], np.ndarray]


def write(path: Path, picture: Picture, count: int, height: int, layout: str = "yuv420p") -> None:
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"crf": "20", "preset": "superfast"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = (
            height * 16 // 9,
            height,
            layout,
        )
        for index in range(count):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture(index), "rgb24")))
        file.mux(stream.encode())


def inputs(video: Path) -> dict[str, tuple]:
    """The arguments of `write`, by name."""
    clip = [frame.small_rgb(1280, 720) for frame in islice(open_source(video).frames(), 120)]

    def playing(index: int) -> np.ndarray:
        return clip[abs((index + len(clip) - 1) % (2 * len(clip) - 2) - len(clip) + 1)]

    def cutting(index: int) -> np.ndarray:
        turned = cv2.flip(playing(index), index // 10 % 3 - 1)
        return 255 - turned if index // 10 % 2 else turned

    return {
        "360p": (playing, 300, 360),
        "720p": (playing, 150, 720),
        "720p, one second": (playing, 30, 720),
        "720p, still scene": (lambda index: clip[0], 150, 720),
        "720p, fast pan": (lambda index: np.roll(playing(index), 60 * index, 1), 150, 720),
        "720p, many cuts": (cutting, 150, 720),
        "1080p": (playing, 90, 1080),
        "1080p, 10 bit": (playing, 90, 1080, "yuv420p10le"),
        "4K": (playing, 45, 2160),
        "360p, ten minutes": (playing, 18_000, 360),
    }


def time_job(job: str, input: Path, seeds: str = "learned", refine: bool = False) -> str:
    output, options = input.with_stem("out"), JOBS[job] if input.suffix == ".mp4" else {}
    flags = [f"--{name}={value}" for name, value in options.items()]
    mode = f"--seeds={seeds}", *["--refine"] * refine
    began_s = perf_counter()
    getattr(salstream, job)(input, output, overwrite=True, seeds=seeds, refine=refine, **options)
    python_s = perf_counter() - began_s
    command_s, *_ = run(
        "-m", "salstream", job, input, "-o", output, "--overwrite", "--quiet", *mode, *flags
    )
    cell = f"{python_s:.2f} / {command_s:.1f}"
    if input.suffix == ".mp4":
        peer = " ".join([job, *flags]).replace("=", " ")
        cell += f" / {run(*plain(peer, input, output))[0]:.1f}"
    return f"{cell}"


def time_views(input: Path) -> str:
    """CPU time. Wall time, beside the other threads, would mostly count their turns."""

    def draw_ms(view: View) -> float:
        times_s = []
        for found in islice(salstream.stream(input, refine=view == "stages"), 30):
            began_s = thread_time()
            draw(view, found.frame, found.saliency, found.small_rgb)
            times_s.append(thread_time() - began_s)
        return 1e3 * float(np.median(times_s))

    return " | ".join(f"{draw_ms(view):.1f}" for view in get_args(View))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--only", nargs="+", help="the names of some inputs")
    given = parser.parse_args()
    cv2.setNumThreads(0)
    views = []
    print("| Seconds: Python / command line / plain |", " | ".join(JOBS), "|")
    with TemporaryDirectory() as folder:
        clip, still = Path(folder, "in.mp4"), Path(folder, "in.jpg")
        for job, seeds in product(JOBS, get_args(Seeds)):  # load the kernels
            getattr(salstream, job)(
                given.video, clip, end=0.2, crf=24, seeds=seeds, refine=True, overwrite=True
            )
        for name, (picture, count, height, *layout) in inputs(given.video).items():
            if given.only and name not in given.only:
                continue
            write(clip, picture, count, height, *layout)
            print(
                f"| {name}, {count} frames |",
                " | ".join(time_job(job, clip) for job in JOBS),
                "|",
                flush=True,
            )
            for seeds, refine in OTHER_MODES if name == "720p" else ():
                cells = " | ".join(time_job(job, clip, seeds, refine) for job in JOBS)
                print(f"| {name}, `--seeds {seeds}{' --refine' * refine}` | {cells} |", flush=True)
            if name in ("360p", "720p", "1080p", "4K"):
                views.append(f"| {name} | {time_views(clip)} |")
            if name in ("360p", "4K"):
                cv2.imwrite(still, cv2.resize(picture(0)[..., ::-1], (height * 16 // 9, height)))
                print(f"| {name} JPEG |", " | ".join(time_job(job, still) for job in JOBS), "|")
    print(f"\n| Drawing, ms | {' | '.join(get_args(View))} |", *views, sep="\n")


if __name__ == "__main__":
    main()
