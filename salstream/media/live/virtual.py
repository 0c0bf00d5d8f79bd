"""A virtual camera, which other programs can choose as their webcam."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from salstream.errors import MissingExtraError, OutputError
from salstream.media.colour import BT601, Colour
from salstream.media.live import v4l2
from salstream.media.picture import Picture, as_yuv

SET_UP = {
    "win32": "install OBS Studio, which brings the driver, and leave its own virtual camera off",
    "darwin": "install OBS Studio 30 or later, start and stop its virtual camera once, and allow "
    "the extension in System Settings",
}.get(
    sys.platform,
    "install v4l2loopback (Debian and Ubuntu: sudo apt install v4l2loopback-dkms), then run: "
    "sudo modprobe v4l2loopback exclusive_caps=1 card_label='salstream virtual camera'",
)


class VirtualCamera:
    """The first picture sets its size, which the programs reading it rely on."""

    def __init__(self, device: str | None = None) -> None:
        try:
            import pyvirtualcam
        except ImportError:
            raise MissingExtraError.needed_for("The virtual camera", "virtual-camera") from None
        self._library, self._wanted = pyvirtualcam, device
        self._camera: Any = None
        self._held, self._claimed = ExitStack(), False
        self.device: str | None = None

    def open(self, size: tuple[int, int], fps: float) -> None:
        layout = self._library.PixelFormat.I420
        try:
            self._camera = self._library.Camera(*size, fps, fmt=layout, device=self._wanted)
        except RuntimeError as error:
            reason = str(error).splitlines()[0].partition(": ")[2].partition(". ")[0].rstrip(".")
            raise OutputError(f"no virtual camera can be opened ({reason}): {SET_UP}") from None
        self.device = self._held.enter_context(self._camera).device

    def send(self, picture: Picture, fps: float) -> None:
        if self._camera is None:
            width, height = picture.display_size
            self.open((max(2, width & ~1), max(2, height & ~1)), fps)
        colour = replace(as_yuv(picture.colour), full_range=False)
        picture = picture.converted("yuv420p", colour, (self._camera.width, self._camera.height))
        try:
            self._write(np.concatenate(_in_bt601(picture), axis=None))
        except RuntimeError as error:
            raise OutputError(f"the virtual camera {self.device} failed: {error}") from None

    def close(self) -> None:
        """Ends on black, because a reader goes on showing the last picture that it got."""
        if self._camera is not None:
            pixels = self._camera.width * self._camera.height
            with self._held, suppress(RuntimeError):
                self._write(np.repeat(np.array([16, 128], np.uint8), [pixels, pixels // 2]))
            self._camera, self._claimed = None, False

    def _write(self, planes: np.ndarray) -> None:
        self._camera.send(planes)
        # Only now, or a driver that allows one writer could turn pyvirtualcam away.
        if sys.platform == "linux" and not self._claimed:
            self._held.enter_context(v4l2.as_writer(self._camera.device))
            self._claimed = True


def _in_bt601(picture: Picture) -> Sequence[np.ndarray]:
    """The drivers carry no colour tags, and readers assume this matrix.

    A change of matrix depends on chroma alone, so it is worked out at a quarter of the size.
    swscale goes by way of RGB, and takes several times as long.
    """
    if picture.colour.matrix == BT601:
        return picture.planes
    luma, *chroma = picture.planes
    change = Colour(BT601).rgb_to_yuv() @ np.linalg.inv(picture.colour.rgb_to_yuv())
    gains = change[:, 1:] * [[219 / 224], [1], [1]]
    affine = np.column_stack([np.zeros(3), gains, 128 - 128 * gains.sum(axis=1)])
    # OpenCV has vector code for three channels only.
    lift, *chroma = cv2.split(cv2.transform(cv2.merge([chroma[0], *chroma]), affine))
    return cv2.addWeighted(luma, 1, cv2.resize(lift, picture.size), 1, -128), *chroma
