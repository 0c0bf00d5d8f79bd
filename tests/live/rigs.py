"""Scenes, and stand-ins for the hardware."""

import threading
import time

import av
import numpy as np

from salstream.media.frame import Frame
from salstream.media.live.feed import Feed, LiveFrame, Mode
from salstream.media.picture import Stamp

PATIENCE_S = 120
WIDTH, HEIGHT = 320, 180
SUBJECT, BACKGROUND = np.s_[75:105, 85:115], np.s_[20:160, 220:300]


def scene(subject_x=100):
    """Fine grain, which no blur leaves, with a red disc unless `subject_x` is None."""
    rgb = np.zeros((HEIGHT, WIDTH, 3), np.int16) + np.array([70, 110, 150])
    if subject_x is not None:
        y, x = np.ogrid[:HEIGHT, :WIDTH]
        rgb[np.hypot(x - subject_x, y - 90) < 40] = 215, 45, 40
    return (rgb + np.random.default_rng(0).integers(-14, 15, (HEIGHT, WIDTH, 1))).astype(np.uint8)


def is_sharp(plane):
    """Whether any of the grain shows, even in one small patch."""
    detail = np.abs(np.diff(plane.astype(int), 2, axis=1))
    return np.count_nonzero(detail > 8) > 20


def live_frame(rgb, time_s):
    picture = Frame.from_array(rgb).canvas()
    return LiveFrame(
        picture.av, picture.colour, Stamp.at(time_s), captured_s=time.perf_counter(), decode_ms=1
    )


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (met := condition()):
        assert time.monotonic() < deadline_s, "gave up waiting"
        time.sleep(0.01)
    return met


def recorded(path):
    with av.open(path) as container:
        return list(container.decode(video=0))


def luma(frame):
    return frame.to_ndarray(format="yuv420p")[: frame.height]


class Script(Feed):
    """Gives each image once the last one is out, so that none is dropped on any machine.

    In place of an image, an exception is raised and a function is called.
    """

    def __init__(self, steps, times=None):
        super().__init__("script", print)
        self.mode = Mode((WIDTH, HEIGHT), 30, "test")
        self.out = threading.Semaphore(0)
        self._steps, self._times = steps, times

    def _connection(self):
        for index, step in enumerate(self._steps):
            if isinstance(step, BaseException):
                raise step
            if callable(step):
                step()
            else:
                yield live_frame(step, self._times[index] if self._times else index / 30)
                until(lambda: self.out.acquire(timeout=0.01) or self._stopped.is_set())


class VirtualDriver:
    """Stands in for the pyvirtualcam module, and for the one camera that it opens."""

    class PixelFormat:
        I420 = "I420"

    device, installed, closed = "/dev/pretend", True, False

    def __init__(self):
        self.sent = []

    def Camera(self, width, height, fps, fmt, device):
        if not self.installed:
            raise RuntimeError("'v4l2loopback' backend: No device found. Did you run modprobe?")
        self.width, self.height = width, height
        return self

    def send(self, planes):
        self.sent.append(planes.reshape(self.height * 3 // 2, self.width))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed = True

    @property
    def lumas(self):
        return [each[: self.height] for each in self.sent]


class Preview:
    """Stands in for the window. Keys put in `typed` are pressed."""

    def __init__(self):
        self.typed, self.shown = [], []

    def keys(self):
        while self.typed:
            yield self.typed[0]
            del self.typed[0]

    def press(self, *keys):
        """A step for `Script`, which ends when the keys have been obeyed."""
        return lambda: (self.typed.extend(keys), until(lambda: not self.typed))

    def show(self, picture, mirrored, captions):
        self.shown.append((picture, mirrored, captions))

    def close(self):
        pass
