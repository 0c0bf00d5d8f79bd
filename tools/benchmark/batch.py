"""Time a batch of stills through the command line: `python -m tools.benchmark.batch IMAGES`.

It copies IMAGES over and over to make COUNT stills, then times three runs: all of them held to one
core, all of them with --jobs, and a tenth of them with --jobs. Linux only.
"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter


@dataclass(frozen=True)
class Timed:
    wall_s: float
    cpu_s: float  # of the program and its workers
    peak_mb: float  # of the largest process


def fill(folder: Path, images: list[Path], count: int) -> Path:
    """Fewer than there are images are spread over them, so that the mix of sizes is the same."""
    images = images[:: max(1, len(images) // count)]
    for number in range(count):
        lap, index = divmod(number, len(images))
        (folder / str(lap)).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(images[index], folder / str(lap) / images[index].name)
    return folder


def timed(command: str, folder: Path, jobs: int) -> Timed:
    """One run on `jobs` cores. It must write every file."""
    output, cores = folder.with_name("out"), sorted(os.sched_getaffinity(0))[:jobs]
    arguments = command, folder, "-o", output, "--jobs", jobs, "--quiet"
    os.sync()  # so that no run pays for the writes of the one before
    began_s = perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "salstream", *map(str, arguments)],
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    _, status, usage = os.wait4(child.pid, 0)
    wall_s = perf_counter() - began_s
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode or len(list(output.glob("*/*"))) != len(list(folder.glob("*/*"))):
        sys.exit("the batch did not write one output for each input")
    shutil.rmtree(output)
    return Timed(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main(images: Path, count: int, jobs: int, command: str, runs: int) -> None:
    stills, few = sorted(each for each in images.iterdir() if each.is_file()), max(1, count // 10)
    cases = [(count, 1), (count, jobs), (few, jobs)]
    with TemporaryDirectory() as scratch:
        folders = {n: fill(Path(scratch, str(n)), stills, n) for n in {1, few, count}}
        timed(command, folders[1], 1)  # so that the kernels are compiled
        rounds = [[timed(command, folders[n], cores) for n, cores in cases] for _ in range(runs)]
    print(f"{command}\n stills  cores   wall s  ms a file  CPU ms a file  peak MB")
    per_file_ms = []
    for (n, cores), each in zip(cases, zip(*rounds, strict=True), strict=True):
        wall_s, cpu_s = median(t.wall_s for t in each), median(t.cpu_s for t in each)
        per_file_ms.append(wall_s / n * 1e3)
        figures = f"{wall_s:9.1f}{per_file_ms[-1]:11.2f}{cpu_s / n * 1e3:15.2f}"
        print(f"{n:7}{cores:7}{figures}{max(t.peak_mb for t in each):9.0f}")
    alone, many, fewer = per_file_ms
    print(f"--jobs {jobs} is {alone / many:.2f} times as fast as one core")
    print(f"a file takes {many / fewer:.2f} times as long among {count} as among {few}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("images", type=Path, help="a folder of stills, such as ECSSD's")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--command", choices=["annotate", "crop", "compress"], default="annotate")
    parser.add_argument("--runs", type=int, default=1, help="take the median of this many")
    main(**vars(parser.parse_args()))
