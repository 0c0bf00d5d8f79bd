"""Time the file commands against plain PyAV with the same encoder settings.

    python -m tools.benchmark.files VIDEO

VIDEO is 8-bit 4:2:0. `annotate` and `compress` are timed against a transcode, and `crop` against a
centre crop. Each run is a new process, so start-up counts. Left to choose its rate, `compress`
begins at CRF 23, and its time includes any fresh start at a higher one.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

# Each command, with the CRF and the filter of its plain peer.
_JOBS = {
    "annotate": (20, "null"),
    "compress --crf 24": (24, "null"),
    "compress --crf 24 --method filter": (24, "null"),
    "compress": (23, "null"),
    "crop": (20, "crop=2*round(ih*9/32):ih"),
}
_PLAIN = """
import sys, av
input, output, crf, filter = sys.argv[1:]
with av.open(input) as source, av.open(output, "w") as target:
    video = source.streams.video[0]
    video.cctx.thread_type = "AUTO"
    graph = av.filter.Graph()
    nodes = graph.add_buffer(template=video), graph.add(*filter.split("=")), graph.add("buffersink")
    graph.link_nodes(*nodes).configure()
    stream = target.add_stream("libx264", video.average_rate, {"crf": crf, "preset": "veryfast"})
    stream.cctx.time_base, stream.cctx.thread_type = video.time_base, "AUTO"
    for index, frame in enumerate(source.decode(video)):
        graph.push(frame)
        frame = graph.pull()
        if not index:
            stream.cctx.width, stream.cctx.height = frame.width, frame.height
        frame.pict_type = 0
        target.mux(stream.encode(frame))
    target.mux(stream.encode())
"""


def run(*arguments: object) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of a Python process."""
    began_s = perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(child.returncode)
    return perf_counter() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def plain(job: str, video: Path, output: Path) -> tuple[object, ...]:
    """Python's arguments for the peer of `job`."""
    return "-c", _PLAIN, video, output, *_JOBS[job]


def measure(job: str, video: Path, output: Path, runs: int) -> str:
    """A row of the table. The two take turns, so that a change of load falls on both."""
    ours = "-m", "salstream", *job.split(), video, "-o", output, "--overwrite", "--quiet"
    run(*ours, "--end", 0.2, "--crf", 24)  # so that the kernels are compiled
    pairs = np.median(
        [(run(*ours), run(*plain(job, video, output))) for _ in range(runs)], axis=0
    ).T
    times = [f"{mine:.1f} s | {peer:.1f} s | {mine / peer:.2f}" for mine, peer in pairs[:2]]
    return f"| `{job}` | {' | '.join(times)} | {pairs[2, 0]:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", choices=list(_JOBS), default=list(_JOBS))
    given = parser.parse_args()
    print("| Command | Wall | plain | ratio | CPU | plain | ratio | Peak memory |")
    print("|---" * 8 + "|")
    with TemporaryDirectory() as folder:
        for job in given.jobs:
            print(measure(job, given.video, Path(folder, "out.mp4"), given.runs), flush=True)


if __name__ == "__main__":
    main()
