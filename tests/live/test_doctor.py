import re
from functools import partial
from types import SimpleNamespace

import pytest

from salstream.cli import doctor
from salstream.media.live import devices, window
from salstream.media.live.devices import Device
from salstream.media.live.feed import Mode
from salstream.pipeline import checkup


def test_doctor_reports_on_every_part(salstream_cli, monkeypatch, driver):
    modes = [Mode((1280, 720), *each) for each in [(5, "YUYV"), (10, "YUYV"), (30, "MJPG")]]
    monkeypatch.setattr(devices, "list_devices", lambda: [Device(0, "[red]Cam", "")])
    monkeypatch.setattr(Device, "modes", lambda _: modes)
    monkeypatch.setattr(Device, "obstacle", lambda _: "is busy")
    monkeypatch.setattr(window, "start_display", lambda: None)
    monkeypatch.setattr(checkup, "_HARDWARE", ())
    monkeypatch.setattr(doctor, "checkup", partial(checkup.checkup, speed_s=0))
    monkeypatch.setenv("COLUMNS", "200")
    driver.installed = False
    code, out, _ = salstream_cli("doctor")
    assert code == 0
    for line in (
        r"--  Camera 0 +\[red\]Cam is busy\s+1280x720: MJPG up to 30 fps, YUYV up to 10 fps",
        "--  Display +none",
        "--  Virtual camera .*install",
        "ok  Encoders +h264",
        "ok  Kernel cache ",
        r"Speed +\d+ fps at 1280x720",
    ):
        assert re.search(line, out)


def test_two_builds_of_opencv_fail_the_check(salstream_cli, monkeypatch):
    def installed(name):
        return [SimpleNamespace(version="5")] * ("contrib" not in name)

    monkeypatch.setattr(checkup.metadata, "distributions", installed)
    code, out, _ = salstream_cli("doctor")
    assert code == 1 and "pip uninstall" in " ".join(out.split())


@pytest.mark.parametrize(
    ("name", "opens"), [("h264", True), ("prores", True), ("none", False), ("libx264rgb", False)]
)
def test_an_encoder_counts_only_if_it_opens(name, opens):
    """libx264rgb is built in, but does not take the pixel format that a job would give it."""
    assert checkup.encoder_opens(name) == opens
