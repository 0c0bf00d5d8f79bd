import os
import signal
import subprocess
import sys

import pytest

import salstream
from salstream.media.live import devices, recorder
from salstream.pipeline.live import session
from salstream.pipeline.timings import Meter
from tests.cli.conftest import salstream_cli  # noqa: F401
from tests.conftest import ROOT
from tests.live.rigs import PATIENCE_S, Preview, Script, VirtualDriver


@pytest.fixture(autouse=True)
def driver(monkeypatch, tmp_path):
    """Keeps every test away from this machine's cameras, desktop and proxy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(devices, "list_devices", list)
    monkeypatch.setattr(session, "start_display", lambda: None)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(sys.modules, "pyvirtualcam", VirtualDriver())
    return sys.modules["pyvirtualcam"]


@pytest.fixture
def preview(monkeypatch):
    window = Preview()
    monkeypatch.setattr(session, "start_display", lambda: "pretend")
    monkeypatch.setattr(session, "Window", lambda: window)
    return window


@pytest.fixture
def play(monkeypatch):
    """Run `webcam` on a `Script`."""
    monkeypatch.setattr(recorder, "_WAITING_FRAMES", 1000)
    monkeypatch.setattr(recorder, "_WAITING_S", PATIENCE_S)
    add_latency = Meter.add_latency

    def run(steps, times=None, **options):
        feed = Script(steps, times)
        monkeypatch.setattr(session, "open_feed", lambda *_: feed)
        monkeypatch.setattr(Meter, "add_latency", lambda *a: (add_latency(*a), feed.out.release()))
        return salstream.webcam(**{"seeds": "boundary"} | options)

    return run


@pytest.fixture
def start(tmp_path):
    """Start `salstream webcam` as a process, with its messages in `log.txt`."""
    started = []
    # A shell's background job ignores Ctrl-C, and so would its children.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)

    def run(*arguments, **environment):
        command = [sys.executable, "-m", "salstream", "webcam", "--seeds", "boundary", *arguments]
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | environment
        with (tmp_path / "log.txt").open("w") as log:
            started.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return started[-1]

    yield run
    signal.signal(signal.SIGINT, inherited)
    for process in started:
        process.kill()
        process.wait()
