"""Cameras, behind a stand-in for OpenCV. `tools/vivid.py` tries a real driver."""

import errno
import os

import cv2
import numpy as np
import pytest

import salstream
from salstream.errors import SourceError
from salstream.media.live import camera, devices, feed, v4l2
from salstream.media.live.devices import Device, best_mode, find_device, list_devices
from salstream.media.live.feed import Mode
from salstream.media.live.sources import open_feed
from salstream.settings.live import Capture

HD, VGA = (1280, 720), (640, 480)
MODES = [Mode(VGA, 30, "MJPG"), Mode(VGA, 30, "YUYV"), Mode(HD, 10, "YUYV"), Mode(HD, 30, "MJPG")]
FRONT, BACK = Device(0, "Front Cam", "/pretend/0"), Device(2, "C920 Cam", "/pretend/2")
ORANGE = (220, 120, 30)


@pytest.fixture
def plugged(monkeypatch):
    """The cameras that are plugged in. Each gives orange frames in whichever mode is set."""
    found = [FRONT, BACK]

    class Driver:
        def __init__(self, index, backend):
            self._index, self._settings = index, {}
            self.set = self._settings.__setitem__

        def grab(self):
            return any(device.index == self._index for device in found)

        isOpened = grab

        def get(self, key):
            return self._settings.get(key, 0)

        def retrieve(self):
            shape = self.get(cv2.CAP_PROP_FRAME_HEIGHT), self.get(cv2.CAP_PROP_FRAME_WIDTH), 3
            bgr = np.full(shape, ORANGE[::-1], np.uint8)
            raw = cv2.CAP_PROP_CONVERT_RGB in self._settings
            return True, cv2.imencode(".jpg", bgr)[1].reshape(1, -1) if raw else bgr

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Driver)
    monkeypatch.setattr(camera, "BACKEND", cv2.CAP_V4L2)
    monkeypatch.setattr(devices, "list_devices", lambda: list(found))
    monkeypatch.setattr(Device, "modes", lambda _: MODES)
    monkeypatch.setattr(Device, "obstacle", lambda _: None)
    monkeypatch.setattr(feed, "_FIRST_RETRY_S", 0.001)
    return found


@pytest.mark.parametrize("wanted", [2, "2", "c920", "C920 Cam", "/pretend/2"])
def test_a_camera_is_found_by_index_name_or_path(plugged, wanted):
    assert open_feed(wanted, Capture(), print).name == "camera 2 (C920 Cam)"


@pytest.mark.parametrize("wanted", [1, "cam", "Brio", ""])
def test_a_wrong_or_ambiguous_choice_lists_the_cameras(plugged, wanted):
    with pytest.raises(SourceError, match=r"camera 0 \(Front Cam\).*camera 2 \(C920 Cam\)"):
        find_device(wanted)


def test_a_virtual_camera_is_never_the_default(monkeypatch):
    found = [Device(0, "OBS Virtual Camera", ""), BACK]
    monkeypatch.setattr("cv2_enumerate_cameras.enumerate_cameras", lambda _: found)
    assert list_devices()[0] == BACK


@pytest.mark.parametrize(
    ("modes", "size", "keep_size", "chosen"),
    [
        (MODES, HD, True, Mode(HD, 30, "MJPG")),
        (MODES, VGA, True, Mode(VGA, 30, "YUYV")),
        (MODES[:3], HD, True, Mode(HD, 10, "YUYV")),
        (MODES[:3], HD, False, Mode(VGA, 30, "YUYV")),
    ],
)
def test_mjpg_is_chosen_only_where_it_is_faster(modes, size, keep_size, chosen):
    assert best_mode(modes, size, 30, keep_size) == chosen


@pytest.mark.parametrize(("size", "mode"), [(None, MODES[3]), ((600, 400), MODES[1])])
def test_the_mode_obtained_is_told_and_its_colours_are_true(plugged, size, mode):
    notes = []
    source = open_feed(None, Capture(size), notes.append)
    frame = next(source.start())
    assert (source.mode, frame.size) == (mode, mode.size)
    assert frame.rgb[9, 9] == pytest.approx(ORANGE, abs=4)
    assert [f"it gives {mode}" in note for note in notes] == [True] * bool(size)


def test_an_unplugged_camera_is_waited_for_and_no_other_takes_its_place(plugged):
    notes = []

    def replug(note):
        notes.append(note)
        plugged[:] = [Device(2, "Other", "/pretend/2"), Device(4, BACK.name, "/pretend/4")]

    source = open_feed("C920", Capture(VGA), replug)
    frames = source.start()
    first = next(frames)
    plugged.remove(BACK)
    assert next(frames).time > first.time
    assert "is unplugged; waiting" in notes[0] and "is back" in notes[1]
    del plugged[1]
    next(frames)
    assert source.reconnections == 2


def test_stream_takes_a_camera(plugged):
    frames = salstream.stream(0, seeds="boundary")
    first, second = next(frames), next(frames)
    frames.close()
    assert second.time > first.time and second.saliency.map.shape == HD[::-1]


@pytest.mark.skipif(os.name != "posix", reason="V4L2")
@pytest.mark.parametrize(
    ("number", "words"),
    [(errno.EBUSY, "is busy"), (errno.EACCES, "is forbidden"), (errno.ENODEV, "is unplugged")],
)
def test_an_obstacle_is_named(monkeypatch, tmp_path, number, words):
    def refuse(*_):
        raise OSError(number, "refused")

    monkeypatch.setattr("fcntl.ioctl", refuse)
    (tmp_path / "device").touch()
    assert v4l2.obstacle(tmp_path / "device").startswith(words)
