"""Annotate cut-short and bit-flipped copies of files, under a memory and a time cap.

    python tools/fuzz.py samples/ --cases 200 --seed 0

A case may succeed, report damage or be refused in one line. Anything else (a crash, a hang, another
exception, a traceback, a leftover file, a result that does not decode) is printed and its
input kept. Exits with 1 if there was any. Linux and macOS only: each case is a forked process.
"""

import argparse
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import cv2

sys.path.insert(0, str(Path(__file__).parents[1]))

import salstream
from salstream.errors import SalstreamError
from salstream.media.reading.files import is_media, open_source
from salstream.media.writing.writers import default_suffix, open_writer
from salstream.settings.encoding import Encoding, Span

OUTCOMES = {0: "whole", 1: "refused", 3: "damage reported"}


def damaged(data: bytes, rng: random.Random) -> bytes:
    kind = rng.choice(["cut", "flip", "flip header", "blank"])
    if kind == "cut":
        return data[: int(len(data) * rng.random() ** 2)]
    copy = bytearray(data)
    if kind == "blank":
        start = rng.randrange(len(copy))
        copy[start : start + 4096] = bytes(len(copy[start : start + 4096]))
        return bytes(copy)
    reach = min(len(copy), 2048) if kind == "flip header" else len(copy)
    for _ in range(rng.choice([1, 4, 16, 64])):
        # An index sits at either end.
        copy[rng.randrange(reach) * rng.choice([1, 1, -1])] ^= 1 << rng.randrange(8)
    return bytes(copy)


def job(path: Path, end_s: float | None, detect: bool) -> bool:
    """Whether damage was reported."""
    source = open_source(path, Span.parse(None, end_s))
    out = path.with_name("out" + default_suffix(source))
    if detect:
        report = salstream.annotate(path, out, end=end_s, preset="ultrafast", seeds="boundary")
        damage = list(report.damage)
    else:
        with open_writer(out, source, Encoding(preset="ultrafast")) as writer:
            for frame in source.frames():
                frame.small_rgb(64, 36)
                writer.write(frame.canvas())
        damage = source.damage
    try:
        result = open_source(out)
        assert sum(1 for _ in result.frames()) and not result.damage, result.damage
    except SalstreamError as error:
        raise AssertionError("the result does not decode") from error
    out.unlink()
    return bool(damage)


def run_case(path: Path, options: argparse.Namespace) -> str:
    with tempfile.TemporaryFile() as stderr:
        if (child := os.fork()) == 0:
            code = 70
            try:
                os.dup2(stderr.fileno(), 2)
                resource.setrlimit(resource.RLIMIT_DATA, (options.memory_mb << 20,) * 2)
                signal.alarm(options.seconds)
                code = 3 * job(path, options.end, not options.media_only)
            except SalstreamError as error:
                code = 70 if "\n" in str(error) else 1
            except BaseException:
                traceback.print_exc(-4)
            finally:
                sys.stderr.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        stderr.seek(0)
        printed = stderr.read().decode(errors="replace")
    leftovers = [each.name for each in path.parent.iterdir() if each != path]
    if code in OUTCOMES and "Traceback" not in printed and not leftovers:
        return OUTCOMES[code] + (" (and a library printed)" if printed else "")
    return f"FAILED with {signal.Signals(-code).name if code < 0 else code} {leftovers}\n{printed}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", nargs="+", type=Path, help="files or folders")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=60, help="time cap for a case")
    parser.add_argument("--memory-mb", type=int, default=2000, help="memory cap for a case")
    parser.add_argument("--end", type=float, help="read only this many seconds of each video")
    parser.add_argument("--media-only", action="store_true", help="leave out the detector")
    parser.add_argument("--keep", type=Path, default=Path("fuzz-failures"))
    options = parser.parse_args()
    found = (sorted(each.iterdir()) if each.is_dir() else [each] for each in options.inputs)
    files = [path for paths in found for path in paths if is_media(path)]
    if not files:
        parser.error("there are no videos or images among the inputs")
    cv2.setNumThreads(0)  # a pool of threads would not survive the fork
    for original in files:  # whole files must pass, and that loads each kernel only once
        with tempfile.TemporaryDirectory() as folder:
            job(Path(shutil.copy(original, folder)), options.end, not options.media_only)

    tally: Counter[str] = Counter()
    for case in range(options.cases):
        original = files[case % len(files)]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{options.seed}-{case}-{original.name}")
            path.write_bytes(damaged(original.read_bytes(), random.Random(path.name)))
            outcome = run_case(path, options)
            if outcome.startswith("FAILED"):
                options.keep.mkdir(exist_ok=True)
                print(shutil.copy(path, options.keep), outcome, flush=True)
                outcome = "failed"
            tally[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items())))
    return int("failed" in tally)


if __name__ == "__main__":
    sys.exit(main())
