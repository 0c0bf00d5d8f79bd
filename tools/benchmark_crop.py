"""Measure `crop`: `python -m tools.benchmark_crop --help`.

quality DAVIS      kept, gap closed and jitter at 9:16, on NAME.mp4 with masks in NAME/
heads PORTRAITS    how often the top of the head is in a wide crop, on images/ and masks/
speed VIDEO        time and memory against a plain centre crop with the same encoder settings
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

_CENTRE_CROP = """
import sys, av
with av.open(sys.argv[1]) as source, av.open(sys.argv[2], "w") as output:
    video = source.streams.video[0]
    video.cctx.thread_type = "AUTO"
    height = video.cctx.height // 2 * 2
    width = round(height * 9 / 32) * 2
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(template=video), graph.add("crop", f"{width}:{height}"),
        graph.add("buffersink"),
    ).configure()
    stream = output.add_stream("libx264", video.average_rate, {"crf": "20", "preset": "veryfast"})
    stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = width, height, "yuv420p"
    stream.cctx.time_base, stream.cctx.thread_type = video.time_base, "AUTO"
    for frame in source.decode(video):
        graph.push(frame)
        frame = graph.pull()
        frame.pict_type = 0
        output.mux(stream.encode(frame))
    output.mux(stream.encode())
"""


def quality(folder: Path) -> None:
    """The plan of `crop` itself, and the planner alone, given the true masks as its maps."""
    import salstream
    from salstream.evaluation.framing import CropScore, CropScorer
    from salstream.media.files import open_source
    from salstream.media.maps import read_map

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
    import numpy as np

    import salstream
    from salstream.media.maps import read_map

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


def _run(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of a Python process."""
    began_s = perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(child.returncode)
    return perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def speed(video: Path, runs: int) -> None:
    with TemporaryDirectory() as folder:
        output = Path(folder, "out.mp4")
        crop = "-m", "salstream", "crop", video, "-o", output, "--overwrite", "--quiet"
        _run(*crop, "--end", 0.2)  # so that the kernels are compiled
        pairs = [(_run("-c", _CENTRE_CROP, video, output), _run(*crop)) for _ in range(runs)]
    for index, name in enumerate(["wall s", "CPU s", "peak MB"]):
        plain, ours = (median(pair[side][index] for pair in pairs) for side in (0, 1))
        print(f"{name:8} centre crop {plain:7.1f}   salstream {ours:7.1f}   {ours / plain:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["quality", "heads", "speed"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="of the speed benchmark")
    given = parser.parse_args()
    if given.what == "speed":
        speed(given.path, given.runs)
    else:
        {"quality": quality, "heads": heads}[given.what](given.path)
