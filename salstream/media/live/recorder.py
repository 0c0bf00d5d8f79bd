"""A recording that grows under its own name, encoded on a thread of its own."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

from salstream.errors import UsageError
from salstream.media.picture import Picture
from salstream.media.writing.atomic import PendingFile
from salstream.media.writing.encoders import choose_encoder
from salstream.media.writing.video_writer import VideoWriter
from salstream.settings.encoding import Content, Encoding

# These keep each frame's own time, and play without a closing index.
SUFFIXES = (".mp4", ".mkv", ".mov", ".webm", ".ts")

_WAITING_FRAMES = 12  # what waits here is lost if the process is killed
_WAITING_S = 0.75
_KEYFRAME_EVERY_S = 2
# So is whatever an encoder holds back, to look ahead or to keep its threads busy.
_NO_DELAY = {
    "libx264": {"thread_type": "slice"},
    "libvpx": {"lag-in-frames": "0"},
    "libvpx-vp9": {"lag-in-frames": "0"},
    "libsvtav1": {"svtav1-params": "pred-struct=1"},
}


def check_recording(path: Path, encoding: Encoding, content: Content) -> None:
    """Say now, before any camera is started, why this recording could not be made."""
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot record to {path}: use one of {', '.join(SUFFIXES)}")
    choose_encoder(path, encoding, content)
    PendingFile(path, encoding.overwrite).discard()


class Recorder:
    """`alpha` says whether the first picture has any, which settles the codec.

    `timed` is given the milliseconds that each frame took to encode.
    """

    def __init__(
        self,
        path: Path,
        encoding: Encoding,
        content: Content,
        fps: float,
        alpha: bool,
        timed: Callable[[float], None],
    ) -> None:
        encoder = choose_encoder(path, encoding, content, alpha=alpha)
        self.keeps_alpha = encoder.alpha
        options = {"g": str(max(1, round(_KEYFRAME_EVERY_S * fps)))}
        options |= _NO_DELAY.get(encoder.name, {})
        self._writer = VideoWriter(path, None, encoding, content, options, rate=fps, live=True)
        self._thread = ThreadPoolExecutor(1, "salstream-recorder")
        self._waiting: deque[tuple[Future[None], float]] = deque()
        self._timed = timed
        self.path, self.notes = path, self._writer.notes
        self.frames = self.left_out = 0

    def write(self, picture: Picture) -> bool:
        """Never waits: False if the encoder is too far behind to take this picture."""
        waiting, now_s = self._waiting, perf_counter()
        while waiting and waiting[0][0].done():
            waiting.popleft()[0].result()
        if len(waiting) >= _WAITING_FRAMES or (waiting and now_s - waiting[0][1] > _WAITING_S):
            self.left_out += 1
            return False
        waiting.append((self._thread.submit(self._encode, picture), now_s))
        self.frames += 1
        return True

    def close(self) -> None:
        """Finish the file. Whatever was written stays, even after an error."""
        try:
            self._thread.shutdown()
            for future, _ in self._waiting:
                future.result()
            if self.frames:
                self._writer.commit()
        finally:
            self._writer.discard()

    def _encode(self, picture: Picture) -> None:
        began_s = perf_counter()
        # The writer stamps the frame that it is given, which the window may be reading.
        self._writer.write(picture.copy())
        self._timed((perf_counter() - began_s) * 1e3)
