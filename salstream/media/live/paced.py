"""A video file played at its own pace, as if it were a camera."""

from collections.abc import Generator
from contextlib import closing
from time import perf_counter

from salstream.errors import InputError
from salstream.media.frame import Frame
from salstream.media.live.feed import Feed, LiveFrame, Mode, Notify
from salstream.media.picture import Stamp
from salstream.media.reading.files import open_source
from salstream.settings.live import Capture

_CATCH_UP_S = 0.25  # after skipping for this long, it is the decoder that is too slow
_NEVER_LATE_S = 0.05


class PacedFile(Feed):
    def __init__(self, path: str, capture: Capture, notify: Notify) -> None:
        super().__init__(path, notify)
        self.file, self._loop = open_source(path, capture.span), capture.loop
        info = self.file.info
        if info.still:
            raise InputError(f"{path} is a still image: use salstream annotate for it")
        self.mode = Mode(info.size, float(info.rate), info.codec)
        self._period_s = 1 / float(info.rate)

    def _connection(self) -> Generator[LiveFrame]:
        zero_s, warned = None, False
        given_s = asked_s = perf_counter()
        for frame, time_s in self._timeline():
            now_s = perf_counter()
            decode_ms, asked_s = (now_s - asked_s) * 1e3, now_s
            zero_s = now_s - time_s if zero_s is None else zero_s
            if now_s - zero_s - time_s > max(2 * self._period_s, _NEVER_LATE_S):
                if now_s - given_s < _CATCH_UP_S:
                    self._skip()
                    continue
                zero_s = now_s - time_s
                if decode_ms > 1e3 * self._period_s and not warned:
                    warned = True
                    self._notify(f"{self.name} could not be decoded in time, so it falls behind")
            due_s = zero_s + time_s
            if self._stopped.wait(due_s - now_s):
                return
            yield LiveFrame(
                frame.av,
                frame.colour,
                Stamp.at(due_s),
                frame.orientation,
                frame.pixel_aspect,
                captured_s=due_s,
                decode_ms=decode_ms,
            )
            given_s = asked_s = perf_counter()

    def _timeline(self) -> Generator[tuple[Frame, float]]:
        """Each frame with its time, which goes on rising when the file starts again."""
        end_s = 0.0
        while True:
            offset_s = None
            with closing(self.file.frames()) as frames:
                for frame in frames:
                    offset_s = end_s - frame.time if offset_s is None else offset_s
                    end_s = offset_s + frame.time + self._period_s
                    yield frame, offset_s + frame.time
            if not self._loop:
                return
