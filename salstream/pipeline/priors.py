"""Another detector's maps, held to one for each frame."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from salstream.errors import InputError
from salstream.media.reading.maps import Map, read_maps
from salstream.plurals import counted
from salstream.settings.encoding import Span
from salstream.settings.job import PathName


@contextmanager
def open_priors(path: PathName, span: Span) -> Iterator[Iterator[Map]]:
    """The maps in `path`. Taking too many is an error, and so is leaving some when the block ends.

    The counts are compared only then, because no header says reliably how long a video is.
    """
    taken = 0

    def mismatch(maps: str, frames: str) -> InputError:
        return InputError(
            f"{path} has {maps} but the input has {frames}: give one map for each frame"
        )

    def each_of(maps: Iterator[Map]) -> Iterator[Map]:
        nonlocal taken
        for each in maps:
            taken += 1
            yield each
        raise mismatch(counted(taken, "map"), "more frames")

    with closing(read_maps(path, span)) as maps:
        yield each_of(maps)
        if next(maps, None) is not None:
            raise mismatch("more maps", f"only {counted(taken, 'frame')}")
