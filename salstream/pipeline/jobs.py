"""What the jobs on a file have in common: output names, a pass with progress, and `--stats`."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from threading import Event
from typing import Any

from salstream.errors import OutputError
from salstream.media.reading.source import Source
from salstream.media.writing.atomic import PendingFile, writing
from salstream.pipeline.loop import FrameLoop
from salstream.pipeline.reports import OnProgress, throttled
from salstream.pipeline.timings import Meter
from salstream.settings.job import PathName

_codec_threads: ContextVar[int] = ContextVar("codec_threads", default=0)


def output_name(input: PathName, output: PathName | None, tag: str, suffix: str) -> str:
    """`output` as typed or, without one, NAME.tag.suffix beside the input."""
    if output is not None:
        return os.fspath(output)
    return f"{os.fspath(input).removesuffix(Path(input).suffix)}.{tag}{suffix}"


def check_distinct(inputs: Iterable[PathName | None], outputs: Iterable[PathName | None]) -> None:
    """Refuse an output that is also one of the job's inputs or another of its outputs."""
    taken = {os.path.realpath(name): "an input" for name in inputs if name is not None}
    for name in filter(None, outputs):
        place = os.path.realpath(name)
        if place in taken:
            raise OutputError(f"{name} is also {taken[place]} of this job: choose another output")
        taken[place] = "another output"


@contextmanager
def stats_file(path: PathName | None, overwrite: bool) -> Iterator[dict[str, Any]]:
    """Figures to fill in. They go to `path`, if there is one, when the block ends well."""
    figures: dict[str, Any] = {}
    if path is None:
        yield figures
        return
    with PendingFile(path, overwrite) as temporary:
        yield figures
        with writing(path):
            temporary.write_text(json.dumps(figures, indent=2) + "\n")


@contextmanager
def metered(stats: PathName | None, overwrite: bool) -> Iterator[Meter]:
    """A meter whose figures go to the file `stats`."""
    with stats_file(stats, overwrite) as figures:
        yield (meter := Meter())
        figures.update(meter.stats().as_json())


@contextmanager
def limited_threads(threads: int) -> Iterator[None]:
    """Hold the decoder and encoders of each pass in the block to a share of the cores; 0 is all."""
    token = _codec_threads.set(threads)
    try:
        yield
    finally:
        _codec_threads.reset(token)


def file_loop(
    source: Source, *steps: Callable[[Any], Any], meter: Meter, rough: bool = False
) -> FrameLoop:
    """A loop that can be left at once, even on the long way to the start of a span."""
    stop = Event()
    return FrameLoop(source.frames(stop, rough=rough), *steps, meter=meter, interrupt=stop.set)


@contextmanager
def file_pass(
    source: Source,
    *steps: Callable[[Any], Any],
    meter: Meter,
    phase: str,
    progress: OnProgress,
    rough: bool = False,
) -> Iterator[Iterator[Any]]:
    """Every frame of `source`, through `steps`, with progress reported as the caller takes them."""
    source.threads = _codec_threads.get() or source.threads
    advance, expected = throttled(progress, phase, meter), source.info.frame_count

    def counted(loop: Iterable[Any]) -> Iterator[Any]:
        for count, item in enumerate(loop, 1):
            yield item
            # Headers can lie. Past the end that they promised, the share done is unknown.
            advance(min(count / expected, 1) if expected and count <= 1.02 * expected else None)

    if source.info.still:
        yield counted(_in_turn(source, steps, meter))
        return
    with file_loop(source, *steps, meter=meter, rough=rough) as loop:
        yield counted(loop)


def _in_turn(source: Source, steps: Iterable[Callable[[Any], Any]], meter: Meter) -> Iterator[Any]:
    """A still's one frame gives threads nothing to overlap, and a batch would start thousands."""
    meter.start()
    with meter.stage("decode"):
        (item,) = source.frames()
    for step in steps:
        item = step(item)
    meter.count_frame()
    yield item
