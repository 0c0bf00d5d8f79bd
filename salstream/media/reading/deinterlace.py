"""Interlaced frames made progressive, one for one."""

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby

import av
from av.filter import Graph

type Stamped = tuple[av.VideoFrame, int]

_MIN_SIDE = 8  # bwdif refuses smaller planes


def deinterlace(frames: Iterable[Stamped]) -> Iterator[Stamped]:
    """Progressive frames pass untouched."""
    for (interlaced, *_), run in groupby(frames, _kind):
        yield from (_filtered if interlaced else iter)(run)


def _kind(stamped: Stamped) -> tuple[bool, int, int, str]:
    frame = stamped[0]
    interlaced = frame.interlaced_frame and min(frame.width, frame.height) >= _MIN_SIDE
    return interlaced, frame.width, frame.height, frame.format.name


def _filtered(frames: Iterable[Stamped]) -> Iterator[Stamped]:
    graph = Graph()
    graph.threads = 1
    times: deque[int] = deque()
    for index, (frame, time) in enumerate(frames):
        frame.pts, frame.time_base = index, Fraction(1, 25)
        if index == 0:
            graph.link_nodes(
                graph.add_buffer(frame), graph.add("bwdif", "send_frame"), graph.add("buffersink")
            ).configure()
        times.append(time)
        graph.vpush(frame)
        yield from _pull(graph, times)
    graph.vpush(None)
    yield from _pull(graph, times)


def _pull(graph: Graph, times: deque[int]) -> Iterator[Stamped]:
    while times:
        try:
            frame = graph.vpull()
        except av.BlockingIOError, av.EOFError:
            return
        yield frame, times.popleft()
