"""What OpenCV and pyvirtualcam do not ask of a Linux video device, such as its modes.

The request numbers and layouts are those of the kernel's `linux/videodev2.h`.
"""

import errno
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from salstream.media.live.feed import Mode

_CAPTURE = _MMAP = _DISCRETE = 1
_REQBUFS, _ENUM_FMT, _ENUM_FRAMESIZES, _ENUM_FRAMEINTERVALS = (8, 5), (2, 16), (74, 11), (75, 13)
_OUTPUT, _STREAMON = 2, (18, 1)


def _ask(device: int, request: tuple[int, int], *fields: int) -> tuple[int, ...]:
    """`request` is a number and the length of its struct, all of whose fields are 32-bit."""
    import fcntl  # Windows has none

    number, words = request
    buffer = bytearray(struct.pack(f"{len(fields)}I", *fields).ljust(4 * words, b"\0"))
    direction = 1 if request == _STREAMON else 3  # to the kernel only, or both ways
    fcntl.ioctl(device, direction << 30 | 4 * words << 16 | ord("V") << 8 | number, buffer)
    return struct.unpack(f"{words}I", buffer)


def _entries(device: int, request: tuple[int, int], *fields: int) -> Iterator[tuple[int, ...]]:
    for index in count():
        try:
            yield _ask(device, request, index, *fields)
        except OSError:
            return


@contextmanager
def _opened(path: str) -> Iterator[int]:
    device = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    try:
        yield device
    finally:
        os.close(device)


@contextmanager
def as_writer(path: str) -> Iterator[None]:
    """Keep a loopback device usable after this process, however it ends.

    With `exclusive_caps`, v4l2loopback 0.12 stops offering output at the first write, and offers it
    again only when a descriptor that started a stream is closed. pyvirtualcam never starts one.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # another version may refuse a second writer, and needs none
            _ask(stack.enter_context(_opened(path)), _STREAMON, _OUTPUT)
        yield


def fourcc_name(code: int) -> str:
    return "".join(filter(str.isprintable, (code % 2**32).to_bytes(4, "little").decode("latin-1")))


def modes(path: str) -> list[Mode]:
    """Every format, size and rate on offer. A camera with a free choice of size lists none."""
    found = []
    with _opened(path) as device:
        for description in _entries(device, _ENUM_FMT, _CAPTURE):
            code = description[11]
            for _, _, kind, width, height, *_ in _entries(device, _ENUM_FRAMESIZES, code):
                intervals = _entries(device, _ENUM_FRAMEINTERVALS, code, width, height)
                found += [
                    Mode((width, height), interval[6] / interval[5], fourcc_name(code))
                    for interval in intervals
                    if kind == _DISCRETE and interval[5]
                ]
    return found


def obstacle(path: str) -> str | None:
    """What stands in the way of capturing, as the end of a sentence about the camera."""
    try:
        with _opened(path) as device:
            _ask(device, _REQBUFS, 0, _CAPTURE, _MMAP)  # asking for no buffers changes nothing
    except PermissionError:
        return "is forbidden to this user: join the video group, then log in again"
    except OSError as error:
        if error.errno == errno.EBUSY:
            return "is busy: close the program that is using it"
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
            return "is unplugged"
    return None
