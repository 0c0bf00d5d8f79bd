"""The command as a process: a real window under Xvfb, and being killed."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageGrab

from tests.conftest import ROOT
from tests.live.rigs import PATIENCE_S, recorded, scene, until
from tests.media.clips import make_clip

pytestmark = pytest.mark.system

# Gives 5 s of frames, waits until the encoder has taken them all, and dies with no clean-up.
KILLED = """
import os, signal, sys, threading
from pathlib import Path
from salstream.media.live.recorder import Recorder
from salstream.settings.encoding import Encoding
from tests.live.rigs import live_frame, scene

name, codec, fps, alpha = sys.argv[1], sys.argv[2] or None, int(sys.argv[3]), bool(sys.argv[4])
encoded = threading.Semaphore(0)
video = Recorder(Path(name), Encoding(codec), "picture", fps, alpha, lambda _: encoded.release())
for index in range(5 * fps + 1):
    picture = live_frame(scene(50 + index), index / fps).canvas()
    assert video.write(picture.with_alpha(picture.planes[0]) if alpha else picture)
    assert encoded.acquire(timeout=100)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def clip():
    make_clip("in.mp4", [scene(60)] * 25)
    return "in.mp4", "--loop", "--view", "outline"


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def test_the_window_obeys_its_keys(start, clip, display):
    def xdotool(*arguments):
        command = ["env", f"DISPLAY={display}", "xdotool", *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def press(key, title):
        xdotool("key", key)
        until(lambda: xdotool("getwindowname", window) == f"salstream: {title}")

    def screen():
        return np.asarray(ImageGrab.grab(xdisplay=display)).astype(int)

    def disc_is_at(x):
        columns = np.nonzero(np.abs(screen() - (215, 45, 40)).max(axis=2) < 25)[1]
        return len(columns) > 1000 and abs(np.median(columns) - x) < 8

    process = start(*clip, DISPLAY=display)
    until(lambda: disc_is_at(80 + 640 - 2 * 60))  # centred, twice the size, and mirrored
    window = xdotool("mousemove", "300", "200", "getmouselocation").rpartition(":")[2]
    xdotool("key", "m")
    until(lambda: disc_is_at(80 + 2 * 60))
    xdotool("windowsize", window, "320", "400")
    until(lambda: disc_is_at(80 + 60))
    xdotool("key", "h")
    until(lambda: np.median(screen()[290:350, 200:280]) < 60)
    xdotool("key", "ctrl+v", "h", "p")
    press("g", "outline, boundary seeds, refined")
    press("s", "outline, learned seeds, refined")
    press("v", "blur, learned seeds, refined")
    press("1", "heatmap, learned seeds, refined")
    press("r", "heatmap, learned seeds, refined, REC")
    video = until(lambda: list(Path().glob("salstream-*.mp4")))[0]
    press("space", "heatmap, learned seeds, refined, REC, PAUSED")
    press("r", "heatmap, learned seeds, refined, PAUSED")
    press("space", "heatmap, learned seeds, refined")
    xdotool("key", "q")
    assert process.wait(PATIENCE_S) == 0
    assert recorded(video)[0].width == 320
    with Image.open(next(Path().glob("salstream-*.png"))) as snapshot:
        assert snapshot.getpixel((60, 90)) == pytest.approx((215, 45, 40), abs=25)


@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_recording_plays_however_the_command_ends(start, clip, how):
    process = start(*clip, "--record", "out.mp4")
    until(lambda: Path("out.mp4").exists() and Path("out.mp4").read_bytes().count(b"moof") > 1)
    process.send_signal(signal.Signals[how])
    assert process.wait(PATIENCE_S) == (-9 if how == "SIGKILL" else 0)
    assert recorded("out.mp4")[0].width == 320
    assert {each.name for each in Path().iterdir()} == {"in.mp4", "out.mp4", "log.txt"}


@pytest.mark.parametrize(
    ("name", "codec", "fps", "alpha"),
    [
        ("a.mp4", "", 30, ""),
        ("a.mp4", "hevc", 5, ""),
        ("a.mp4", "av1", 5, ""),
        ("a.mov", "", 5, "yes"),
        ("a.mkv", "", 5, ""),
        ("a.mkv", "", 5, "yes"),
        ("a.webm", "", 5, ""),
        ("a.ts", "", 5, ""),
    ],
)
def test_encoder_and_muxer_hold_back_little(tmp_path, name, codec, fps, alpha):
    """Two seconds may be lost, of which 0.75 can be waiting for the encoder."""
    command = [sys.executable, "-c", KILLED, tmp_path / name, codec, str(fps), alpha]
    assert subprocess.run(command, cwd=ROOT).returncode == -9
    frames = recorded(name)
    assert frames[-1].time - frames[0].time >= 5 - 1.25
