"""Time to the first result, against bare imports: `python -m tools.benchmark.startup`."""

import os
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tools.benchmark.files import run

SAMPLES = Path(__file__).parents[2] / "samples"
DETECT = "import numpy, salstream; salstream.detect(numpy.eye(256, dtype='uint8') * 255)"


def main() -> None:
    with TemporaryDirectory() as folder:
        annotate = "-m", "salstream", "annotate", SAMPLES / "clip.mp4", "--end=0.03", "--quiet"
        annotate += "-o", Path(folder, "out.mp4"), "--overwrite"
        programs = {
            "detect": ("-c", DETECT),
            "annotate": annotate,
            "annotate --refine": (*annotate, "--refine"),
        }
        for name, program in programs.items():
            os.environ["NUMBA_CACHE_DIR"] = os.fspath(Path(folder, name))
            first_s = run(*program)[0]
            rounds = [(run("-c", "import numba, av, cv2")[0], run(*program)[0]) for _ in range(5)]
            base_s, later_s = map(median, zip(*rounds, strict=True))
            times = (f"{s:.1f} s, {s / base_s:.1f}×" for s in (first_s, later_s))
            print("{}: first ever {}; cached {}".format(name, *times), flush=True)


if __name__ == "__main__":
    main()
