"""Rate-distortion curves of `compress` on labelled video, scored against the true masks.

    python -m tools.rate_distortion DAVIS --plot docs/images/rate_distortion.png

The folder holds NAME.mp4 with one mask for each frame in NAME/. Saving is the bytes saved against
a plain encode at CRF 24, at equal luma PSNR inside the labelled object; loss is the PSNR given up
outside it at that point. Each clip is decoded and analysed once. With `--cache`, results that do
not depend on the detector are kept until the code that made them, or FFmpeg, changes.
"""

import argparse
import hashlib
import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np

import salstream
from salstream.effects.bits.fidelity import RegionError
from salstream.media.reading.files import open_source
from salstream.media.writing.video_writer import VideoWriter
from salstream.pipeline.compression.treatment import Treatment
from salstream.pipeline.timings import Meter
from salstream.settings.encoding import Encoding

CRFS = (20, 24, 28, 32)
REFERENCE_CRF = 24
CURVES = ("plain", "centre blob", "filter", "roi", "true mask")
_USES_DETECTOR = ("filter", "roi")

type Point = tuple[float, float, float]  # bits a pixel, and PSNR inside and outside


@dataclass
class Clip:
    path: Path

    @cached_property
    def frames(self) -> list:
        return list(open_source(self.path, threads=1).frames())

    @cached_property
    def masks(self) -> list[np.ndarray]:
        names = sorted(self.path.with_suffix("").glob("*.png"))
        return [cv2.imread(str(name), cv2.IMREAD_GRAYSCALE) > 0 for name in names]

    @cached_property
    def detected(self) -> list[tuple[np.ndarray, bool]]:
        found = (each.saliency for each in salstream.stream(self.path))
        return [(saliency.small, saliency.cut) for saliency in found]

    def maps(self, curve: str) -> list[tuple[np.ndarray, bool]]:
        """For each frame, a map and whether a new shot begins."""
        if curve in _USES_DETECTOR:
            return self.detected
        if curve == "true mask":
            return [(mask.astype(np.float32), False) for mask in self.masks]
        blob = np.zeros((90, 160), np.float32)  # a plain encode has no subject
        if curve == "centre blob":
            cv2.ellipse(blob, (80, 45), (40, 23), 0, 0, 360, 1.0, cv2.FILLED)
        return [(blob, False)] * len(self.frames)

    def measure(self, curve: str, crf: float, strength: float) -> Point:
        """Encode as `compress` does, then decode and score."""
        error, source = RegionError(), open_source(self.path, threads=1)
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "out.mp4")
            with VideoWriter(output, source, Encoding(crf=crf)) as writer:
                method = "filter" if curve == "filter" else "roi"
                treatment = Treatment(method, strength, Meter(), writer.prepare)
                for frame, (saliency, cut) in zip(self.frames, self.maps(curve), strict=True):
                    writer.write(treatment.for_encoder(treatment.treat(frame, saliency, cut)))
            decoded = open_source(output, threads=1).frames()
            for frame, result, mask in zip(self.frames, decoded, self.masks, strict=True):
                error.add(frame.picture(), result.picture(), mask)
            bits = 8 * output.stat().st_size / (len(self.masks) * self.masks[0].size)
        return bits, error.inside_db, error.outside_db


class Cache:
    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._points = json.loads(path.read_text()) if path and path.exists() else {}
        bits = Path(salstream.__file__).parent / "effects" / "bits"
        files = [bits / "background.py", bits / "offsets.py", Path(__file__)]
        self._code = hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()[:12]

    def point(self, clip: Clip, curve: str, crf: float, strength: float) -> Point:
        if self._path is None or curve in _USES_DETECTOR:
            return clip.measure(curve, crf, strength)
        key = f"{clip.path.name} {clip.path.stat().st_size} {av.__version__} {curve} {crf}"
        key += "" if curve == "plain" else f" {strength} {self._code}"
        if key not in self._points:
            self._points[key] = clip.measure(curve, crf, strength)
            self._path.write_text(json.dumps(self._points))
        return self._points[key]


def saving_and_loss(plain: np.ndarray, curve: np.ndarray) -> tuple[float, float]:
    """Both are a `Point` for each of `CRFS`. NaN if the curve never has the plain one's PSNR."""
    bits, inside_db, outside_db = plain[CRFS.index(REFERENCE_CRF)]
    rising = curve[::-1]

    def at_equal_psnr(values: np.ndarray) -> float:
        return float(np.interp(inside_db, rising[:, 1], values, left=np.nan, right=np.nan))

    saving = 1 - np.exp(at_equal_psnr(np.log(rising[:, 0]))) / bits
    return saving, outside_db - at_equal_psnr(rising[:, 2])


def print_table(names: list[str], points: dict[str, np.ndarray]) -> None:
    curves = [curve for curve in points if curve != "plain"]
    rows = np.array(
        [
            [saving_and_loss(plain, points[curve][index]) for curve in curves]
            for index, plain in enumerate(points["plain"])
        ]
    )
    print(f"| Saving, and loss outside | {' | '.join(curves)} |\n|{'---|' * (len(curves) + 1)}")
    for name, row in [*zip(names, rows, strict=True), ("**mean**", rows.mean(axis=0))]:
        print(f"| {name} | {' | '.join(f'{saved:.1%}, {loss:.2f} dB' for saved, loss in row)} |")


def plot(points: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure
    from PIL import Image

    figure = Figure(figsize=(9, 3.8), layout="constrained")
    styles = dict(zip(CURVES, ("k-", "C7--", "C0-", "C3-", "C2--"), strict=True))
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True), 1):
        for curve, clips in points.items():
            bits = np.exp(np.log(clips[..., 0]).mean(axis=0))
            axes.plot(bits, clips[..., column].mean(axis=0), styles[curve], marker=".", label=curve)
        axes.set_title(f"{('Inside', 'Outside')[column - 1]} the labelled object")
        axes.set_xlabel("bits a pixel")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("luma PSNR, dB")
    figure.axes[0].legend(title=f"CRF {', '.join(map(str, CRFS[::-1]))}")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
    if path.suffix == ".png":  # a palette makes it a third of the size
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--plot", type=Path, help="draw the curves into this PNG or SVG")
    parser.add_argument("--cache", type=Path, help="a JSON file of earlier results")
    parser.add_argument("--strength", type=float, default=1.0)
    parser.add_argument("--curves", nargs="+", choices=CURVES[1:], default=CURVES[1:])
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    paths = sorted(arguments.folder.glob("*.mp4"))
    if not paths:
        parser.error(f"{arguments.folder} holds no .mp4")
    cache = Cache(arguments.cache)
    measured: dict[str, list] = {curve: [] for curve in ("plain", *arguments.curves)}
    for clip in map(Clip, paths):
        for curve, clips in measured.items():
            clips.append([cache.point(clip, curve, crf, arguments.strength) for crf in CRFS])
    points = {curve: np.array(clips) for curve, clips in measured.items()}
    print_table([path.stem for path in paths], points)
    if arguments.plot:
        plot(points, arguments.plot)


if __name__ == "__main__":
    main()
