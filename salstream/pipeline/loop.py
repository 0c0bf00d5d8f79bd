"""The frame loop that every command shares: source → steps → the caller."""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from time import perf_counter
from typing import Any, NamedTuple, Self
from weakref import WeakSet

from salstream.pipeline.timings import Meter

_FILE_QUEUE_FRAMES = 3
_FILE_QUEUE_BYTES = 11 << 20  # three frames of 1080p in 8 bits, or one in 10
_STUCK_SOURCE_S = 0.5


class _Parcel(NamedTuple):
    item: Any
    captured_s: float
    nbytes: int  # of the source's item, which the steps mostly keep or copy


class _Queue:
    """Hands parcels from one thread to the next. When full it waits or, if live, drops."""

    def __init__(self, live: bool, meter: Meter) -> None:
        self._parcels: deque[_Parcel] = deque()
        self._changed = threading.Condition()
        self._live, self._meter = live, meter
        self._closed = False

    def put(self, parcel: _Parcel) -> bool:
        """False once the queue is closed, which tells the sender to stop."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._has_room(parcel))
            if self._closed:
                return False
            if self._live and self._parcels:
                self._parcels.popleft()
                self._meter.count_dropped()
            self._parcels.append(parcel)
            self._changed.notify()
            return True

    def _has_room(self, parcel: _Parcel) -> bool:
        held = len(self._parcels)
        if self._live or not held:
            return True
        return held < _FILE_QUEUE_FRAMES and (held + 1) * parcel.nbytes <= _FILE_QUEUE_BYTES

    def drain(self, timeout_s: float | None = None) -> Iterator[_Parcel | None]:
        """Every parcel until the queue is closed and empty, and None after each idle time-out."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._parcels, timeout_s)
                if self._closed and not self._parcels:
                    return
                parcel = self._parcels.popleft() if self._parcels else None
                self._changed.notify()
            yield parcel

    def close(self, *, discard: bool = False) -> None:
        with self._changed:
            self._closed = True
            if discard:
                self._parcels.clear()
            self._changed.notify_all()


class FrameLoop:
    """Runs `source` and each of `steps` in a thread of its own, and gives the caller the results.

        with FrameLoop(frames, analyser, meter=meter) as loop:
            for frame in loop:
                ...  # on the caller's thread, as a window demands

    A step is any function from one item to the next. A file waits for the slowest step, and is
    read less far ahead if its items have large `nbytes`. With `live`, each step gets the newest
    frame, the others count as dropped, and the time from capture to the end of the caller's loop
    body is the latency. An error in any thread stops all of them and is raised to the caller.
    Leaving the block ends every thread, so the source can be closed.

    `interrupt` is called, from any thread, when the loop stops. It must make a source that is
    waiting for a device or a network return soon. `captured_s` gives an item's time of capture, by
    `perf_counter`, if that was before the source gave it.
    """

    def __init__(
        self,
        source: Iterable[Any],
        *steps: Callable[[Any], Any],
        meter: Meter,
        live: bool = False,
        interrupt: Callable[[], None] = lambda: None,
        captured_s: Callable[[Any], float] = lambda _: perf_counter(),
    ) -> None:
        self._captured_s = captured_s
        self._meter, self._live, self._interrupt = meter, live, interrupt
        self._errors: list[BaseException] = []
        self._queues = [_Queue(live, meter) for _ in range(len(steps) + 1)]
        feeds = [self._read(source), *map(self._apply, steps, self._queues[:-1], strict=True)]
        self._threads = [
            threading.Thread(target=self._run, args=link, name="salstream", daemon=True)
            for link in zip(feeds, self._queues, strict=True)
        ]

    def __enter__(self) -> Self:
        _running.add(self)
        self._meter.start()
        try:
            for thread in self._threads:
                thread.start()
        except BaseException:  # Ctrl-C can land between two starts
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        _running.discard(self)
        self.stop()
        for thread in self._threads:
            # A driver can block a read for good, and that must not hold up the end of the program.
            may_be_stuck = self._live and thread is self._threads[0]
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(_STUCK_SOURCE_S if may_be_stuck else None)

    def __iter__(self) -> Iterator[Any]:
        # The time-out lets Ctrl-C through on Windows, where it cannot end a wait on a lock.
        return (item for item in self.poll(0.2) if item is not None)

    def poll(self, idle_s: float) -> Iterator[Any]:
        """The results, and None whenever none came for `idle_s`: for a caller with a window."""
        for parcel in self._queues[-1].drain(idle_s):
            if parcel is None:
                yield None
                continue
            self._meter.count_frame()
            yield parcel.item
            if self._live:
                self._meter.add_latency((perf_counter() - parcel.captured_s) * 1e3)
        if self._errors:
            raise self._errors[0]

    def stop(self) -> None:
        """End the run early, from any thread. Frames on their way are discarded."""
        for queue in reversed(self._queues):
            queue.close(discard=True)
        self._interrupt()

    def _read(self, source: Iterable[Any]) -> Generator[_Parcel]:
        asked_s = perf_counter()
        for item in source:
            captured_s = self._captured_s(item)
            if not self._live:  # a live source's time is mostly spent waiting
                self._meter.add_stages({"decode": (captured_s - asked_s) * 1e3})
            yield _Parcel(item, captured_s, getattr(item, "nbytes", 0))
            asked_s = perf_counter()

    @staticmethod
    def _apply(step: Callable[[Any], Any], inbox: _Queue) -> Generator[_Parcel]:
        for parcel in filter(None, inbox.drain()):
            yield parcel._replace(item=step(parcel.item))

    def _run(self, feed: Generator[_Parcel], outbox: _Queue) -> None:
        try:
            for parcel in feed:
                if not outbox.put(parcel):
                    break
            feed.close()  # so that a source's own clean-up runs on the thread that read it
        except BaseException as error:
            self._errors.append(error)
            self.stop()
        outbox.close()


_running: WeakSet[FrameLoop] = WeakSet()


@atexit.register
def _end_abandoned_loops() -> None:
    # A thread that is still inside FFmpeg or OpenCV when Python shuts down aborts the process.
    for loop in list(_running):
        loop.__exit__()
