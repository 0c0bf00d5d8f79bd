"""A thread that takes a stream's packets off the network as they come.

Were the decoder to read the socket itself, then whenever it ran slow the delay would pile up in
the network's buffers, out of sight. Here it piles up in a backlog that can be cut.
"""

import errno
import ssl
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import av
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream

from salstream.media.reading import demux
from salstream.media.reading.demux import MAX_VIDEO_PIXELS, Packet, exact

_BEHIND_S = 0.1  # with a backlog this old, jump to a keyframe as soon as one comes
_HOPELESS_S = 1.0  # and at this age, stop decoding until one comes
_MOST_PACKETS = 600
_CLOCK_JUMP_S = 10.0
_CLOSED = "closed the connection"
_ENCRYPTED = ("https", "rtsps", "rtmps")


class Arrival(NamedTuple):
    packet: Packet
    at_s: float


class Backlog:
    """Packets waiting to be decoded. What is left after a cut always starts with a keyframe."""

    def __init__(self, skip: Callable[[int], None]) -> None:
        self._waiting: deque[Arrival] = deque()
        self._changed = threading.Condition()
        self._skip, self._needs_keyframe = skip, True

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            waiting, is_key = self._waiting, arrival.packet.is_keyframe
            age_s = arrival.at_s - waiting[0].at_s if waiting else 0
            if age_s > (_BEHIND_S if is_key else _HOPELESS_S) or len(waiting) >= _MOST_PACKETS:
                self._skip(len(waiting))
                waiting.clear()
                self._needs_keyframe = True
            if self._needs_keyframe and not is_key:
                self._skip(1)
                return
            self._needs_keyframe = False
            waiting.append(arrival)
            self._changed.notify()

    def take(self, timeout_s: float) -> Arrival | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting, timeout_s)
            return self._waiting.popleft() if self._waiting else None


@dataclass(frozen=True)
class Track:
    """What is known of a stream's video once it is open."""

    decoder: str
    codec: str
    extradata: bytes | None
    tick_s: float | None  # None where the timestamps are made up
    fps: float | None
    finite: bool  # a file on a server, whose end is no fault


class Receiver(threading.Thread):
    """When it has ended, `failure` says why, unless a finite stream was read to its end."""

    def __init__(self, url: str, timeout_s: float, backlog: Backlog) -> None:
        super().__init__(name="salstream-receiver", daemon=True)
        self.track: Track | None = None
        self.failure: str | None = "could not be read"
        self.dismissed = threading.Event()
        self._url, self._timeout_s, self._backlog = url, timeout_s, backlog
        self._heard_s = perf_counter()

    def run(self) -> None:
        options = {"max_pixels": str(MAX_VIDEO_PIXELS), "fpsprobesize": "0"}
        if self._url.startswith("rtsp"):  # it describes itself, so nothing needs probing
            options |= {"rtsp_flags": "prefer_tcp", "probesize": "32"}
        else:
            options["analyzeduration"] = "500000"
        if authorities := ssl.get_default_verify_paths().cafile:  # which SSL_CERT_FILE sets
            options["ca_file"] = authorities
        try:
            with av.open(self._url, "r", options=options, timeout=self._timeout_s) as container:
                failure = self._receive(container)
        except av.FFmpegError as error:
            failure = _CLOSED if self.track else _in_words(error, self._url.startswith(_ENCRYPTED))
        timed_out = perf_counter() - self._heard_s >= 0.9 * self._timeout_s
        # Some of FFmpeg's readers report a time-out as the end of the file.
        self.failure = f"sent nothing for {self._timeout_s:g} s" if timed_out else failure

    def _receive(self, container: InputContainer) -> str | None:
        self._heard_s = perf_counter()
        stream = demux.main_video(container)
        if stream is None or stream.cctx is None:
            return "has no video that can be decoded"
        track = self.track = _describe(container, stream)
        # Files and HLS segments come faster than they play.
        paced = track.finite or demux.family(container) == "hls"
        tick_s, zero_s = float(exact(stream.time_base)), None
        for packet in container.demux():
            if self.dismissed.is_set():
                break
            if packet.size and packet.stream_index == stream.index:
                if paced and packet.dts is not None:
                    now_s, time_s = perf_counter(), packet.dts * tick_s
                    if zero_s is None or not -_HOPELESS_S < zero_s + time_s - now_s < _CLOCK_JUMP_S:
                        zero_s = now_s - time_s
                    self.dismissed.wait(zero_s + time_s - now_s)
                self._heard_s = perf_counter()
                self._backlog.put(Arrival(packet, self._heard_s))
        return None if track.finite else _CLOSED


def _describe(container: InputContainer, stream: VideoStream) -> Track:
    family, context = demux.family(container), stream.cctx
    made_up = family == "mpjpeg" or container.format.flags & Flags.no_timestamps.value
    fps = float(exact(stream.average_rate) or exact(context.framerate))
    return Track(
        context.name,
        context.codec.canonical_name,
        context.extradata,
        tick_s=None if made_up else float(exact(stream.time_base)),
        fps=fps if 0 < fps <= 240 and not made_up else None,
        finite=bool(container.duration) if family in ("hls", "rtsp") else (container.size or 0) > 0,
    )


def _in_words(error: av.FFmpegError, encrypted: bool) -> str:
    """Never `str(error)`, which holds the URL."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return "refused access: check the user name and password in the URL"
    if isinstance(error, av.HTTPNotFoundError):
        return "has no stream at that path"
    if isinstance(error, av.InvalidDataError):
        return "sent something that is not video"
    if isinstance(error, av.EOFError):
        return _CLOSED
    if encrypted and error.errno == errno.EIO:
        return "gave no secure connection: if its certificate is its own, name it in SSL_CERT_FILE"
    return f"cannot be reached ({error.strerror})"
