"""`--compare`: the result and a plain encode, scored against the input and shown beside it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from salstream.effects.bits.fidelity import RegionError, side_by_side
from salstream.media.frame import Frame
from salstream.media.picture import Picture, as_yuv
from salstream.media.reading.files import open_source
from salstream.media.vmaf import Vmaf
from salstream.media.writing.still_writer import StillWriter
from salstream.pipeline.compression.report import Comparison, Scores
from salstream.pipeline.compression.task import Task
from salstream.pipeline.jobs import file_pass
from salstream.pipeline.timings import Meter


class _Encode:
    """One encode, read in step with its source and scored on the way."""

    def __init__(self, path: Path, frames: Iterator[Frame], vmaf: Vmaf) -> None:
        self._path, self._frames, self._vmaf = path, frames, vmaf
        self._now, self._next = next(frames), next(frames, None)
        self._first_s = self._now.time
        self.error = RegionError()

    def picture_at(self, time_s: float) -> Picture:
        """The nearest to a time from the first frame: some containers move frames to a grid."""
        time_s += self._first_s
        while self._next and self._next.time - time_s < time_s - self._now.time:
            self._now, self._next = self._next, next(self._frames, None)
        return _scorable(self._now.picture())

    def add(self, reference: Picture, picture: Picture, region: np.ndarray) -> None:
        self.error.add(reference, picture, region)
        self._vmaf.add(reference, picture)

    def scores(self) -> Scores:
        error = self.error
        return Scores(
            self._path.stat().st_size, error.inside_db, error.outside_db, self._vmaf.score()
        )


def _scorable(picture: Picture) -> Picture:
    picture = picture.flattened(255)
    return picture.converted(
        "yuv420p10le" if picture.colour.hdr else "yuv420p", as_yuv(picture.colour)
    )


def _like(source: Picture, encoded: Picture) -> Picture:
    """The source as the encoder was given it."""
    source = source.flattened(255) if encoded.colour.hdr else source.flattened(255).sdr()
    if source.size != encoded.size:
        source = source.even()
    return source.converted(encoded.layout, encoded.colour)


def compare_encodes(task: Task, plain_path: Path, picture_name: str) -> Comparison:
    """`plain_path` lies in a folder that is free for scratch files."""
    source, meter = task.source, Meter()
    middle = (source.info.frame_count or 0) // 2
    best: tuple[tuple[bool, int], list[Picture], np.ndarray] | None = None
    with ExitStack() as stack:
        encodes = []
        for index, path in enumerate([plain_path, Path(task.output)]):
            vmaf = Vmaf(plain_path.with_name(f"vmaf{index}.json"))
            stack.callback(vmaf.close)
            frames = stack.enter_context(closing(open_source(path).frames()))
            encodes.append(_Encode(path, frames, vmaf))
        analysed = file_pass(
            source, task.analyser(meter), meter=meter, phase="Scoring", progress=task.progress
        )
        first_s = None
        for number, each in enumerate(stack.enter_context(analysed)):
            first_s = each.time if first_s is None else first_s
            pictures = [encode.picture_at(each.time - first_s) for encode in encodes]
            reference = _like(each.frame.picture(), pictures[0])
            region = each.saliency.resized(*reference.size) >= 128
            for encode, picture in zip(encodes, pictures, strict=True):
                encode.add(reference, picture, region)
            rank = bool(region.any()), -abs(number - middle)
            if best is None or rank > best[0]:
                best = rank, [reference, *pictures], region
        plain, compressed = (encode.scores() for encode in encodes)
    assert best
    labels = [
        "input, with the region",
        f"plain: {plain.size_bytes:,} bytes",
        f"salstream: {compressed.size_bytes:,} bytes",
    ]
    sheet = side_by_side([picture.rgb() for picture in best[1]], labels, best[2])
    with StillWriter(Path(picture_name), None, task.job.encoding) as writer:
        writer.write(Frame.from_array(sheet).picture())
    return Comparison(plain, compressed, encodes[0].error.region_share, picture_name)
