"""A camera, read through OpenCV."""

from collections.abc import Generator
from time import perf_counter

import av
import cv2
import numpy as np

from salstream.errors import SourceError
from salstream.media.colour import BT601, Colour
from salstream.media.live import devices
from salstream.media.live.decoder import LiveDecoder
from salstream.media.live.devices import BACKEND, Device
from salstream.media.live.feed import Feed, LiveFrame, Mode, Notify
from salstream.media.live.v4l2 import fourcc_name
from salstream.media.picture import Stamp
from salstream.settings.live import Capture

DEFAULT_SIZE, DEFAULT_FPS = (1280, 720), 30.0

_OPENCV_YUV = Colour(BT601)
_OLDEST_BUFFER_S = 5.0
_BAD_FRAMES_IN_A_ROW = 30
_UNEXPLAINED = {
    cv2.CAP_V4L2: "gives no picture",
    cv2.CAP_DSHOW: "gives no picture: it is busy in another program, or forbidden in Settings > "
    "Privacy & security > Camera",
    cv2.CAP_AVFOUNDATION: "gives no picture: it is busy in another program, or forbidden to this "
    "terminal in System Settings > Privacy & Security > Camera",
}


class Camera(Feed):
    longest_retry_s = 1.0  # looking for a device troubles nobody

    def __init__(self, wanted: int | str | None, capture: Capture, notify: Notify) -> None:
        self._device, self._capture = devices.find_device(wanted), capture
        self._others = set(devices.list_devices()) - {self._device}
        super().__init__(str(self._device), notify)
        if obstacle := self._device.obstacle():
            raise SourceError(f"{self.name} {obstacle}")

    def _connection(self) -> Generator[LiveFrame]:
        device = self._find_again()
        if device is None:
            raise self._failure()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # we say why ourselves
        camera = cv2.VideoCapture(device.index, BACKEND)
        try:
            if camera.isOpened():
                self._negotiate(camera, device)
                yield from self._frames(camera)
        finally:
            camera.release()
        raise self._failure()

    def _find_again(self) -> Device | None:
        """A replugged camera may get another index, and another camera may get its old one."""
        same = [d for d in devices.list_devices() if d.name == self._device.name]
        return (
            self._device
            if self._device in same
            else next((d for d in same if d not in self._others), None)
        )

    def _failure(self) -> SourceError:
        device = self._find_again()
        reason = "is unplugged" if device is None else device.obstacle()
        return SourceError(f"{self.name} {reason or _UNEXPLAINED[BACKEND]}")

    def _negotiate(self, camera: cv2.VideoCapture, device: Device) -> None:
        size, fps = self._capture.size or DEFAULT_SIZE, self._capture.fps or DEFAULT_FPS
        mode = Mode(size, fps, "MJPG")  # unlisted: over USB 2, often the only format at full rate
        if modes := device.modes():
            mode = devices.best_mode(modes, size, fps, keep_size=self._capture.size is not None)
        fourcc = cv2.VideoWriter.fourcc(*mode.format)
        camera.set(cv2.CAP_PROP_FOURCC, fourcc)
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, mode.size[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, mode.size[1])
        camera.set(cv2.CAP_PROP_FPS, mode.fps or fps)
        if BACKEND == cv2.CAP_DSHOW:
            camera.set(cv2.CAP_PROP_FOURCC, fourcc)  # a change of rate makes it forget the format
        if BACKEND == cv2.CAP_V4L2 and _format(camera) == "MJPG":
            # OpenCV would go by way of BGR, and its libjpeg prints a line for each padded frame.
            camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)

    def _frames(self, camera: cv2.VideoCapture) -> Generator[LiveFrame]:
        jpeg, bad, described = LiveDecoder("mjpeg"), 0, False
        while bad < _BAD_FRAMES_IN_A_ROW and camera.grab():
            arrived_s = perf_counter()
            decoded = _decode(camera, jpeg)
            bad = 0 if decoded else bad + 1
            if decoded is None:
                self._skip()
                continue
            if not described:
                described = True
                self._describe(camera, decoded[0])
            # Linux stamps each buffer by the clock that `perf_counter` reads.
            taken_s = camera.get(cv2.CAP_PROP_POS_MSEC) / 1e3
            if BACKEND != cv2.CAP_V4L2 or not 0 <= arrived_s - taken_s < _OLDEST_BUFFER_S:
                taken_s = arrived_s
            decode_ms = (perf_counter() - arrived_s) * 1e3
            yield LiveFrame(*decoded, Stamp.at(taken_s), captured_s=taken_s, decode_ms=decode_ms)

    def _describe(self, camera: cv2.VideoCapture, first: av.VideoFrame) -> None:
        """`set` claims success whatever it did, so the mode is read back."""
        fps = camera.get(cv2.CAP_PROP_FPS)
        mode = Mode((first.width, first.height), fps if fps > 0 else None, _format(camera))
        asked = self._capture
        off_rate = asked.fps and mode.fps and abs(mode.fps / asked.fps - 1) > 0.01
        if mode != self.mode and (off_rate or asked.size not in (None, mode.size)):
            self._notify(f"{self.name} does not have the mode asked for: it gives {mode}")
        self.mode = mode


def _format(camera: cv2.VideoCapture) -> str:
    code = int(camera.get(cv2.CAP_PROP_FOURCC))
    return fourcc_name(code) if code > 0 else ""


def _decode(camera: cv2.VideoCapture, jpeg: LiveDecoder) -> tuple[av.VideoFrame, Colour] | None:
    try:
        delivered, image = camera.retrieve()
    except cv2.error:  # a buffer that the driver left empty
        return None
    if not delivered:
        return None
    if image.shape[0] == 1:  # still compressed
        return next(jpeg.decode(av.Packet(image.tobytes())), None)
    even = image[: image.shape[0] & ~1, : image.shape[1] & ~1]
    planes = np.asarray(cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420), np.uint8)
    return av.VideoFrame.from_numpy_buffer(planes, "yuv420p"), _OPENCV_YUV
