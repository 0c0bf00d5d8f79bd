"""Where pictures go, other than the window: the virtual camera, recordings and snapshots."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path
from time import perf_counter

from salstream.media.live.recorder import Recorder, check_recording
from salstream.media.live.virtual import VirtualCamera
from salstream.media.picture import Picture
from salstream.media.writing.still_writer import StillWriter
from salstream.pipeline.timings import Meter
from salstream.settings.encoding import Content, Encoding
from salstream.settings.job import PathName

_REPEAT_S = 0.1


class Outputs:
    """Files that keys make go beside `record`, or without one into the current folder."""

    def __init__(
        self,
        record: PathName | None,
        content: Content,
        encoding: Encoding,
        virtual_camera: bool | str,
        meter: Meter,
    ) -> None:
        self._content, self._encoding, self._meter = content, encoding, meter
        self.recording = self._first = None if record is None else Path(record)
        if self.recording:
            check_recording(self.recording, encoding, content)
        device = virtual_camera if isinstance(virtual_camera, str) else None
        self.virtual = VirtualCamera(device) if virtual_camera else None
        self.written: list[str] = []
        self.notes: list[str] = []
        self._recorder: Recorder | None = None
        self._held: Picture | None = None
        self._sent_s, self._fps = 0.0, 0.0

    @property
    def wanted(self) -> bool:
        return bool(self.recording or self.virtual)

    def send(self, picture: Picture, opaque: Picture, fps: float) -> None:
        """`opaque` is `over_green(picture)`."""
        self._fps = fps
        if self.virtual:
            with self._meter.stage("send"):
                self.hold(opaque)
        if self.recording:
            if self._recorder is None:
                alpha = picture.alpha is not None
                self._recorder = Recorder(
                    self.recording, self._encoding, self._content, fps, alpha, self._time_encoding
                )
            self._recorder.write(picture if self._recorder.keeps_alpha else opaque)

    def hold(self, opaque: Picture) -> None:
        """Send the virtual camera this picture, and again whenever `keep_alive` finds no newer."""
        if self.virtual:
            self._held, self._sent_s = opaque, perf_counter()
            self.virtual.send(opaque, self._fps)

    def keep_alive(self) -> None:
        """Programs give up on a camera that falls silent."""
        if self._held and perf_counter() - self._sent_s > _REPEAT_S:
            self.hold(self._held)

    @property
    def left_out(self) -> int:
        """Frames that the present recording's encoder had no time for."""
        return self._recorder.left_out if self._recorder else 0

    def toggle_recording(self) -> str:
        if stopped := self.recording:
            return f"Wrote {stopped}" if self._finish_recording() else "Nothing was recorded"
        codec = (self._encoding.codec or "").lower()
        suffix = self._first.suffix if self._first else ".mkv" if codec else ".mp4"
        path = self._new_name(suffix)
        check_recording(path, self._encoding, self._content)
        self.recording = path
        return f"Recording to {path}"

    def snapshot(self, picture: Picture) -> str:
        path = self._new_name(".png")
        with StillWriter(path, None, Encoding(), options={"compress_level": 1}) as writer:
            writer.write(picture)
        self.written.append(os.fspath(path))
        return f"Wrote {path}"

    def close(self) -> None:
        try:
            if self.virtual:
                self.virtual.close()
        finally:
            self._finish_recording()

    def _finish_recording(self) -> bool:
        recorder, self._recorder, self.recording = self._recorder, None, None
        if recorder is None:
            return False
        recorder.close()
        self.written.append(os.fspath(recorder.path))
        self.notes += recorder.notes
        if recorder.left_out:
            offered = recorder.frames + recorder.left_out
            cure = (
                "a smaller --size" if self._encoding.preset == "ultrafast" else "--preset ultrafast"
            )
            self.notes.append(
                f"{recorder.path} lacks {recorder.left_out:,} of {offered:,} frames, which the "
                f"encoder had no time for: try {cure}"
            )
        return True

    def _new_name(self, suffix: str) -> Path:
        folder = self._first.parent if self._first else Path()
        stem = f"salstream-{datetime.now():%Y%m%d-%H%M%S}"
        names = (folder / f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in count(1))
        return next(name for name in names if not os.path.lexists(name))

    def _time_encoding(self, duration_ms: float) -> None:
        self._meter.add_stages({"encode": duration_ms})
