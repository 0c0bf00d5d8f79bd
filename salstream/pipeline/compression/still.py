"""Compressing a still: the filter, then JPEG or WebP."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from salstream.errors import UsageError
from salstream.media.picture import Picture
from salstream.media.reading.source import Source
from salstream.media.reading.still_source import StillSource
from salstream.media.writing.atomic import TooLargeError, check_output
from salstream.media.writing.still_writer import FORMATS, StillWriter
from salstream.pipeline.compression.report import CompressReport
from salstream.pipeline.compression.task import Task
from salstream.pipeline.compression.treatment import Treatment
from salstream.pipeline.jobs import file_pass, metered

_LOSSY: dict[str, dict[str, Any]] = {
    "JPEG": {"subsampling": 2, "optimize": True, "progressive": True},
    "WEBP": {},
    "AVIF": {},
}
_LOSSLESS: dict[str, dict[str, Any]] = {
    "PNG": {"compress_level": 9},
    "WEBP": {"lossless": True},
    "TIFF": {},
    "BMP": {},
}
_QUALITIES = (80, 70, 60, 50, 40, 30, 20, 15, 10, 5)
_GOOD_ENOUGH = 0.9  # of the input's bytes
_WEBP_MAX_SIDE = 16_383


def still_suffix(source: Source, lossless: bool) -> str:
    """A lossy format stays. Others become WebP, which keeps transparency, if they fit in one."""
    if FORMATS.get(source.path.suffix.lower()) in (("WEBP",) if lossless else _LOSSY):
        return source.path.suffix
    if max(source.info.size) <= _WEBP_MAX_SIDE:
        return ".webp"
    return ".png" if lossless or source.info.alpha else ".jpg"


class StillJob:
    """Making one checks the options against the format, before any work is done."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.source, StillSource)
        self._task, self._source = task, task.source
        compression = task.compression
        if compression.method == "roi":
            raise UsageError("roi cannot be used, as a still has no regions: use --method filter")
        self._format = FORMATS.get(Path(task.output).suffix.lower(), "")
        if self._format not in _LOSSY | _LOSSLESS:
            raise UsageError(f"cannot write a compressed still as {task.output}: use .jpg or .webp")
        if compression.lossless and self._format not in _LOSSLESS:
            raise UsageError(f"{self._format} cannot be lossless: use .webp or .png")
        if compression.quality is not None and self._format not in _LOSSY:
            raise UsageError(f"{self._format} has no quality to set: use .jpg or .webp")
        self._input_bytes = self._source.path.stat().st_size
        self._options: dict[str, Any] = {}

    def run(self) -> CompressReport:
        task, source = self._task, self._source
        check_output(Path(task.output), task.job.encoding.overwrite, [source.path])
        with metered(task.job.stats, task.job.encoding.overwrite) as meter:
            treatment = Treatment("filter", task.compression.strength, meter)
            steps = treatment.steps(task)
            with file_pass(
                source, *steps, meter=meter, phase="Compressing", progress=task.progress
            ) as frames:
                (treated,) = frames
            with meter.stage("encode"):
                attempts, notes = self._write_smaller(treated.picture)
        return CompressReport(
            input=task.input,
            outputs=(task.output,),
            stats=meter.stats(),
            notes=(*treatment.notes, *notes),
            damage=tuple(source.damage),
            method="filter",
            codec=self._format.lower(),
            input_bytes=self._input_bytes,
            output_bytes=Path(task.output).stat().st_size,
            quality=self._options.get("quality"),
            attempts=attempts,
        )

    def plain(self, path: Path) -> None:
        """After `run`: the same encode with no saliency."""
        self._write(path, self._unfiltered(), math.inf)

    def _unfiltered(self) -> Picture:
        (frame,) = self._source.frames()
        return frame.picture()

    def _write(self, path: Path, picture: Picture, cap_bytes: float) -> list[str]:
        source, encoding = self._source, self._task.job.encoding
        with StillWriter(path, source, encoding, "picture", self._options, cap_bytes) as writer:
            writer.write(picture)
        return writer.notes

    def _write_smaller(self, filtered: Picture) -> tuple[int, list[str]]:
        for attempts, (options, cap_bytes, is_filtered) in enumerate(self._attempts(), 1):
            self._options = options
            try:
                picture = filtered if is_filtered else self._unfiltered()
                notes = self._write(Path(self._task.output), picture, cap_bytes)
            except TooLargeError:
                continue
            if not is_filtered:
                notes.append("the image is smaller with every pixel kept, so it was not filtered")
            return attempts, notes
        raise self._task.cannot_shrink("--quality" if self._format in _LOSSY else "--lossless")

    def _attempts(self) -> Iterator[tuple[dict[str, Any], float, bool]]:
        """Pillow's options, the size to stay under, and whether to filter; the best first."""
        compression, kind, input_bytes = self._task.compression, self._format, self._input_bytes
        if compression.quality is not None:
            yield _LOSSY[kind] | {"quality": compression.quality}, math.inf, True
        elif compression.lossless or not (kind in _LOSSY or self._source.lossless):
            yield _LOSSLESS[kind], math.inf, True
        elif kind not in _LOSSY:
            yield _LOSSLESS[kind], input_bytes, True
            yield _LOSSLESS[kind], input_bytes, False
        else:
            for quality in _QUALITIES:
                share = 1 if quality == _QUALITIES[-1] else _GOOD_ENOUGH
                yield _LOSSY[kind] | {"quality": quality}, share * input_bytes, True
                if quality == _QUALITIES[0] and self._source.lossless and kind in _LOSSLESS:
                    yield _LOSSLESS[kind], input_bytes, False  # drawings and screenshots
