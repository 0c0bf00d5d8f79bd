import itertools
import threading

import numpy as np
import pytest

from salstream.media.frame import Frame
from salstream.pipeline.loop import FrameLoop
from salstream.pipeline.timings import Meter

PATIENCE_S = 30


def test_a_file_gives_every_item_in_order_through_every_step():
    meter = Meter()
    with FrameLoop(range(200), lambda n: n * 2, str, meter=meter) as loop:
        assert list(loop) == [str(n * 2) for n in range(200)]
    stats = meter.stats()
    assert (stats.frames, stats.dropped, stats.latency) == (200, 0, None)
    assert list(stats.stages) == ["decode"]


def test_a_file_is_read_only_a_few_frames_ahead():
    source = itertools.count()
    with FrameLoop(source, abs, meter=Meter()) as loop:
        assert list(itertools.islice(loop, 100))[-1] == 99
    assert next(source) <= 108


@pytest.mark.parametrize(("depth", "ahead"), [(np.uint8, 3), (np.uint16, 1)])
def test_fewer_large_frames_wait_in_a_queue(depth, ahead):
    frame = Frame.from_array(np.zeros((1620, 1920), depth))  # the bytes of 1080p in 4:2:0
    made, full = itertools.count(1), threading.Event()

    def source():
        for count in made:
            if count > ahead:
                full.set()
            yield frame

    with FrameLoop(source(), meter=Meter()):
        assert full.wait(PATIENCE_S)
    assert next(made) - 1 == ahead + 1  # and the one that found no room


def test_a_live_source_drops_all_but_the_newest_frame():
    taken, sent = threading.Event(), threading.Event()

    def camera():
        yield 0
        taken.wait(PATIENCE_S)
        yield from range(1, 50)
        sent.set()

    meter, seen = Meter(), []
    with FrameLoop(camera(), meter=meter, live=True) as loop:
        for item in loop:
            seen.append(item)
            taken.set()
            sent.wait(PATIENCE_S)
    assert seen == [0, 49]
    assert meter.stats().dropped == 48
    assert meter.stats().latency.p95_ms > 0


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("place", ["source", "first", "second", "caller"])
def test_an_error_anywhere_reaches_the_caller_and_ends_every_thread(place, live):
    def failing_in(here):
        def step(n):
            if here == place and n >= 5:
                raise KeyboardInterrupt(here)
            return n

        return step

    source = map(failing_in("source"), itertools.count())
    loop = FrameLoop(source, failing_in("first"), failing_in("second"), meter=Meter(), live=live)
    with pytest.raises(KeyboardInterrupt, match=place), loop:
        list(map(failing_in("caller"), loop))
    assert not [thread for thread in threading.enumerate() if thread.name == "salstream"]


def test_a_stalled_source_leaves_the_caller_free_and_is_interrupted():
    woken, outcome = threading.Event(), []

    def stalled():
        outcome.append(woken.wait(PATIENCE_S))
        yield 1

    with FrameLoop(stalled(), meter=Meter(), interrupt=woken.set) as loop:
        for item in loop.poll(0.001):
            assert item is None
            loop.stop()
    assert outcome == [True]
