"""What every live source offers, and how it comes back after being lost."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from time import perf_counter

from salstream.errors import SourceError
from salstream.media.frame import Frame
from salstream.media.picture import Stamp

# Takes one line of news for the user. It may be called from any thread.
type Notify = Callable[[str], None]
log_notice: Notify = logging.getLogger("salstream").warning

_FIRST_RETRY_S = 0.25
_STEADY_S = 2.0  # a connection that lasted this long starts the back-off afresh


@dataclass(frozen=True)
class Mode:
    size: tuple[int, int]
    fps: float | None  # None if the source does not say
    format: str

    def __str__(self) -> str:
        rate = f" at {round(self.fps, 2):g} fps" if self.fps else ""
        return f"{self.size[0]}x{self.size[1]}{rate}, {self.format}".removesuffix(", ")


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveFrame(Frame):
    captured_s: float  # by `perf_counter`: the earliest moment at which this machine had it
    decode_ms: float


class Feed(ABC):
    """A source that does not wait for its reader. Its `name` is safe to print."""

    longest_retry_s = 8.0

    def __init__(self, name: str, notify: Notify) -> None:
        self.name = name
        self.mode: Mode | None = None  # known from the first frame on
        self.trouble: str | None = None  # why there are no frames just now
        self.delivered = self.skipped = self.reconnections = 0
        self.on_skip: Callable[[], None] = lambda: None
        self._notify = notify
        self._stopped = threading.Event()

    @abstractmethod
    def _connection(self) -> Generator[LiveFrame]:
        """Frames stamped by `perf_counter`. Returns at a true end; a loss is a `SourceError`."""

    def start(self) -> Iterator[LiveFrame]:
        """Connect, and give the frames at rising times from zero. Any one thread may take them.

        A source that gives no first frame is an error, because a typing mistake is the likelier
        cause. That frame is taken on the caller's thread, where macOS asks for permission. A
        source lost later is waited for.
        """
        frames = self._stamped()
        return _resumed(list(islice(frames, 1)), frames)

    def stop(self) -> None:
        """From any thread: make the frames end soon."""
        self._stopped.set()

    def _skip(self, count: int = 1) -> None:
        """Count frames that were left out to catch up."""
        for _ in range(count if self.delivered else 0):
            self.skipped += 1
            self.on_skip()

    def _stamped(self) -> Generator[LiveFrame]:
        zero, last = None, -1
        for frame in self._persistent():
            zero = frame.stamp.pts if zero is None else zero
            last = max(frame.stamp.pts - zero, last + 1)
            self.delivered += 1
            yield replace(frame, stamp=Stamp(last))

    def _persistent(self) -> Generator[LiveFrame]:
        retry_s, lost_s = _FIRST_RETRY_S, 0.0
        while True:
            flowing_since_s = None
            try:
                with closing(self._connection()) as frames:
                    for frame in frames:
                        flowing_since_s = flowing_since_s or frame.captured_s
                        if frame.captured_s - flowing_since_s > _STEADY_S:
                            retry_s = _FIRST_RETRY_S
                        if self.trouble:
                            self.trouble, self.reconnections = None, self.reconnections + 1
                            self._notify(
                                f"{self.name} is back after {perf_counter() - lost_s:.1f} s"
                            )
                        yield frame
                        if self._stopped.is_set():
                            break
                return
            except SourceError as error:
                if not self.delivered:
                    raise
                lost_s = lost_s if self.trouble else perf_counter()
                if str(error) != self.trouble and not self._stopped.is_set():
                    self.trouble = str(error)
                    self._notify(f"{error}; waiting for it")
            if self._stopped.wait(retry_s):
                return
            retry_s = min(2 * retry_s, self.longest_retry_s)


def _resumed(taken: list[LiveFrame], rest: Generator[LiveFrame]) -> Iterator[LiveFrame]:
    with closing(rest):
        yield from taken
        yield from rest
