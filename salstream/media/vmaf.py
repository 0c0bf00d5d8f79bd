"""VMAF, through FFmpeg's filter."""

import gc
import json
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.filter import Graph, filters_available

from salstream.media.picture import Picture

_EVERY_FRAMES = 5  # it costs several times the encode
_MIN_SIDE = 64  # its coarsest scales need this much


class Vmaf:
    """The mean score of pairs of pictures. The filter reports only through a file, `log`."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._graph: Graph | None = None
        self._count = 0

    def add(self, reference: Picture, picture: Picture) -> None:
        """Both are 4:2:0. HDR is not scored: the model was fitted to SDR."""
        if reference.colour.hdr or min(picture.size) < _MIN_SIDE:
            return
        frames = [each.copy().av for each in (picture, reference)]
        for frame in frames:
            frame.pts, frame.time_base = self._count, Fraction(1, 25)
        if not self._count:
            self._graph = self._open(frames[0])
        self._count += 1
        if self._graph:
            for index, frame in enumerate(frames):
                self._graph.vpush(frame, index)
            self._drain()

    def _open(self, model: av.VideoFrame) -> Graph | None:
        if "libvmaf" not in filters_available:
            return None
        graph = Graph()
        graph.threads = 1
        options = {"log_path": str(self._log), "log_fmt": "json", "n_subsample": str(_EVERY_FRAMES)}
        try:
            scorer = graph.add("libvmaf", None, **options)
        except av.FFmpegError:  # built without its models
            return None
        for index in range(2):
            graph.add_buffer(model).link_to(scorer, 0, index)
        scorer.link_to(graph.add("buffersink"))
        graph.configure()
        return graph

    def _drain(self) -> None:
        with suppress(av.BlockingIOError, av.EOFError):
            while self._graph:
                self._graph.vpull()

    def close(self) -> None:
        """The log is written as the graph is freed."""
        if self._graph:
            self._graph.vpush(None)
            self._drain()
            self._graph = None
            gc.collect()  # a graph and its filters refer to each other

    def score(self) -> float | None:
        """None if nothing could be scored."""
        self.close()
        if not self._log.exists():
            return None
        return float(json.loads(self._log.read_text())["pooled_metrics"]["vmaf"]["mean"])
