"""An RTSP, HTTP or other network stream."""

from collections.abc import Generator, Iterator
from time import perf_counter

from salstream.errors import SourceError
from salstream.media.live.decoder import LiveDecoder
from salstream.media.live.feed import Feed, LiveFrame, Mode, Notify
from salstream.media.live.receiver import Backlog, Receiver, Track
from salstream.media.picture import Stamp
from salstream.media.planes import Orientation
from salstream.media.reading.demux import Packet
from salstream.media.urls import checked_url, public_name
from salstream.settings.live import Capture

_POLL_S = 0.1
_KEYFRAME_WAIT_S = 12.0  # encoders commonly leave up to ten seconds between two
_CATCH_UP_S = 0.5
_CLOCKS_AGREE_S = 0.5


class NetworkStream(Feed):
    def __init__(self, url: str, capture: Capture, notify: Notify) -> None:
        self._url, self._timeout_s = checked_url(url), capture.timeout_s
        super().__init__(public_name(self._url), notify)

    def _connection(self) -> Generator[LiveFrame]:
        backlog = Backlog(self._skip)
        receiver = Receiver(self._url, self._timeout_s, backlog)
        receiver.start()
        try:
            joined_s, current = None, False
            for frame in self._decoded(receiver, backlog):
                # A server greets a newcomer with the frames since its last keyframe: old news.
                joined_s = joined_s or frame.captured_s
                current = current or not backlog or perf_counter() - joined_s > _CATCH_UP_S
                if current:
                    yield frame
        finally:
            receiver.dismissed.set()
            receiver.join(2 * _POLL_S)  # a silent socket holds it until the time-out

    def _decoded(self, receiver: Receiver, backlog: Backlog) -> Generator[LiveFrame]:
        decoding: _Decoding | None = None
        pictured_s, patience_s = perf_counter(), self._timeout_s + _KEYFRAME_WAIT_S
        while not self._stopped.is_set():
            ended = not receiver.is_alive()
            if arrival := backlog.take(0 if ended else _POLL_S):
                assert receiver.track is not None
                decoding = decoding or _Decoding(receiver.track)
                for frame in decoding.frames(*arrival):
                    self.mode = Mode(frame.size, receiver.track.fps, receiver.track.codec)
                    yield frame
                    pictured_s = perf_counter()
            elif ended:
                if receiver.failure or decoding is None:
                    raise SourceError(f"{self.name} {receiver.failure or 'sent no picture'}")
                yield from decoding.frames(None, perf_counter())
                return
            if perf_counter() - pictured_s > patience_s:
                raise SourceError(f"{self.name} sent no picture for {patience_s:g} s")


class _Decoding:
    """Packets to frames. The sender's timestamps say best when each was taken, being free of the
    network's jitter, so they are used for as long as they keep step with our clock."""

    def __init__(self, track: Track) -> None:
        self._decoder, self._tick_s = LiveDecoder(track.decoder, track.extradata), track.tick_s
        self._zero_s = 0.0

    def frames(self, packet: Packet | None, arrived_s: float) -> Iterator[LiveFrame]:
        began_s = perf_counter()
        for decoded, colour in self._decoder.decode(packet):
            taken_s = arrived_s
            if self._tick_s and decoded.pts is not None:
                sent_s = decoded.pts * self._tick_s
                if abs(self._zero_s + sent_s - arrived_s) > _CLOCKS_AGREE_S:
                    self._zero_s = arrived_s - sent_s
                taken_s = self._zero_s + sent_s
            yield LiveFrame(
                decoded,
                colour,
                Stamp.at(taken_s),
                Orientation.of(decoded),
                self._decoder.pixel_aspect,
                captured_s=arrived_s,
                decode_ms=(perf_counter() - began_s) * 1e3,
            )
