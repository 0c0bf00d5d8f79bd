"""Times for frames whose own are missing, repeated or out of order."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

INTERLEAVING_S = 10  # how far out of order a file may store its tracks
_STUCK_FRAMES = 4  # after this many equal timestamps, the clock is taken to have stopped


def repair[Item](
    stamped: Iterable[tuple[Item, int | None]], step: int, second: int
) -> Iterator[tuple[Item, int]]:
    """Give every item a time later than the one before, changing good times not at all.

    `step` is the usual gap between frames and `second` one second, both in ticks. A repaired frame
    is squeezed in, so that those after it stay with the sound.
    """
    last: int | None = None
    previous: int | None = None
    offset = repeats = 0
    for current, following in pairwise(chain(stamped, [None])):
        assert current is not None
        item, raw = current
        ahead = None if following is None or following[1] is None else following[1] + offset
        time = None if raw is None else raw + offset
        repeats = repeats + 1 if raw == previous else 0
        stopped = raw is None or repeats >= _STUCK_FRAMES or (repeats > 0 and raw == 0)
        previous = raw
        if last is None:
            time = time or 0
        elif time is not None and time > last and not (ahead is not None and last < ahead < time):
            pass
        elif ahead is not None and ahead > last:  # one bad time between two good ones
            time = last + max(1, min(step, (ahead - last) // 2))
        elif stopped or time is None:
            time = last + step
        elif last - time > second:  # the clock began again
            offset += last + step - time
            time = last + step
        else:
            time = last + max(1, step // 4)
        last = time
        yield item, time
