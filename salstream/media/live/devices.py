"""The cameras of this machine: finding one, and choosing its mode."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2

from salstream.errors import SourceError
from salstream.media.live import v4l2
from salstream.media.live.feed import Mode
from salstream.media.urls import quoted

# DirectShow, because Media Foundation can take 20 s to open a camera.
BACKEND = {"win32": cv2.CAP_DSHOW, "darwin": cv2.CAP_AVFOUNDATION}.get(sys.platform, cv2.CAP_V4L2)

# The formats that OpenCV reads, best first. At the same rate, raw pixels need no decoding.
_FORMATS = ("YUYV", "UYVY", "NV12", "YU12", "YV12", "BGR3", "RGB3", "MJPG", "JPEG", "GREY")
_VIRTUAL = ("virtual", "dummy", "loopback", "unity video")


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    path: str

    def __str__(self) -> str:
        return f"camera {self.index} ({self.name})"

    def modes(self) -> list[Mode]:
        """The usable modes. Only Linux lists them."""
        if BACKEND == cv2.CAP_V4L2:
            with suppress(OSError):  # `obstacle` says why
                return [mode for mode in v4l2.modes(self.path) if mode.format in _FORMATS]
        return []

    def obstacle(self) -> str | None:
        """Such as "is busy: ...", if the system can tell without starting the camera."""
        return v4l2.obstacle(self.path) if BACKEND == cv2.CAP_V4L2 else None


def list_devices() -> list[Device]:
    """By index, with virtual cameras last: by default we must not film our own output."""
    from cv2_enumerate_cameras import enumerate_cameras  # slow to import on macOS

    found = [Device(each.index, each.name, each.path or "") for each in enumerate_cameras(BACKEND)]
    return sorted(found, key=lambda d: (any(word in d.name.lower() for word in _VIRTUAL), d.index))


def find_device(wanted: int | str | None) -> Device:
    """By index, path, name or a part of the name; with None, the first."""
    devices = list_devices()
    if wanted is None:
        matches, missing = devices[:1], "no camera was found"
    elif isinstance(wanted, int):
        matches, missing = [d for d in devices if d.index == wanted], f"there is no camera {wanted}"
    else:
        name, paths = wanted.strip().casefold(), (wanted, os.path.realpath(wanted))
        matches = [d for d in devices if d.path in paths or d.name.casefold() == name]
        matches = matches or [d for d in devices if name and name in d.name.casefold()]
        missing = f"there is no camera or file called {quoted(wanted)}"
    if len(matches) > 1:
        raise SourceError(f"that name fits {' and '.join(map(str, matches))}: give an index")
    if not matches:
        others = f"there is {', '.join(map(str, devices))}"
        advice = others if devices else "plug a camera in, or give a video file or a stream's URL"
        raise SourceError(f"{missing}: {advice}")
    return matches[0]


def best_mode(modes: Sequence[Mode], size: tuple[int, int], fps: float, keep_size: bool) -> Mode:
    """The nearest mode. Unless `keep_size`, reaching the rate counts for more than the size."""

    def distance(mode: Mode) -> tuple[float, ...]:
        off_size = sum(
            abs(math.log(has / asked)) for has, asked in zip(mode.size, size, strict=True)
        )
        speed = round(math.log((mode.fps or fps) / fps), 2)  # 29.97 is 30
        too_slow = max(-speed, 0)
        first = (off_size, too_slow) if keep_size else (too_slow, off_size)
        return mode.format == "GREY", *first, speed, _FORMATS.index(mode.format)

    return min(modes, key=distance)
