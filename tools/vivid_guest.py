"""The checks that `tools/vivid.py` runs in its guest, in one process because imports are slow."""

import _thread
import fcntl
import io
import json
import os
import signal
import struct
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import av
import cv2
import numpy as np

import salstream
from salstream.cli.app import main as salstream_main
from tools.vivid import PASSED

DRIVER = Path("/sys/bus/platform/drivers/vivid")
SMALL = "--size", "320x180", "--fps", "5", "--seeds", "boundary", "--no-window"
PATIENCE_S = 120
NOBODY = 65_534
SET_FORMAT = 0xC0D05605  # VIDIOC_S_FMT

said = io.StringIO()


def run(*arguments: str, code: int = 0) -> str:
    """The command line's output."""
    said.seek(0)
    said.truncate()
    sys.argv = ["salstream", *arguments]
    try:
        with redirect_stdout(said), redirect_stderr(said):
            salstream_main()
    except SystemExit as ended:
        print(f"$ {' '.join(sys.argv)}\n{said.getvalue()}")
        assert ended.code == code, ended.code
    return said.getvalue()


def run_during(action: Callable[[], None], *arguments: str) -> None:
    """Run the command until `action` is done, however slowly the guest goes."""

    def act() -> None:
        try:
            wait_for("boundary seeds")  # the first frame has come
            action()
        finally:
            _thread.interrupt_main(signal.SIGTERM)

    said.truncate(0)
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(act)
        run(*arguments)
        outcome.result()


def wait_for(text: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while text not in said.getvalue():
        assert time.monotonic() < deadline_s, f"never said {text!r}"
        time.sleep(0.1)


def recorded(name: str) -> list[av.VideoFrame]:
    with av.open(name) as container:
        return list(container.decode(video=0))


def doctor_lists_the_camera() -> None:
    report = run("doctor")
    assert "vivid" in report and "1280x720: " in report and "YUYV" in report


def the_first_camera_is_recorded_at_its_own_times() -> None:
    assert "320x180 at 5 fps, YUYV" in run(
        "webcam", *SMALL, "--duration", "10", "--record", "a.mp4", "--stats", "a.json"
    )
    frames, stats = recorded("a.mp4"), json.loads(Path("a.json").read_text())
    assert 1 < len(frames) <= stats["frames"] <= 51  # a slow guest drops most of them
    assert 0.15 * (len(frames) - 1) < frames[-1].time - frames[0].time < 10
    assert stats["latency"]["median_ms"] > 0


def a_name_works_and_the_real_mode_is_told() -> None:
    options = "--size", "330x190", "--fps", "3", "--seeds", "boundary", "--duration", "1"
    assert "does not have the mode asked for: it gives 320x180" in run("webcam", "VIVID", *options)


def stream_gives_true_colours() -> None:
    frames = salstream.stream(0, seeds="boundary")
    rgb = next(frames).rgb
    frames.close()
    # vivid's bars are white, yellow, cyan, green, magenta, red, blue and black, at 75%.
    bars = rgb[-20, rgb.shape[1] // 16 :: rgb.shape[1] // 8].astype(int)
    print(rgb.shape, bars.tolist())
    assert np.abs(bars[[1, 5, 6]] - [[191, 191, 0], [191, 0, 0], [0, 0, 191]]).max() < 20


def a_busy_camera_is_named() -> None:
    rival = cv2.VideoCapture(0, cv2.CAP_V4L2)
    try:
        assert rival.grab()
        assert "is busy" in run("webcam", "/dev/video0", code=1)
    finally:
        rival.release()


def a_forbidden_camera_is_named() -> None:
    os.seteuid(NOBODY)
    try:
        assert "is forbidden" in run("webcam", "0", code=1)
    finally:
        os.seteuid(0)


def an_unplugged_camera_is_waited_for() -> None:
    def replug() -> None:
        (DRIVER / "unbind").write_text("vivid.0")
        wait_for("is unplugged; waiting for it")
        (DRIVER / "bind").write_text("vivid.0")
        wait_for("is back")

    run_during(replug, "webcam", *SMALL)


def the_virtual_camera_sends_blur() -> None:
    seen = []

    def watch() -> None:
        wait_for("Live: ")
        with Path("/dev/video8").open("rb", buffering=0) as device:
            planes = np.frombuffer(device.read(320 * 270), np.uint8).reshape(270, 320)
        seen.append(cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420))

    # `doctor` has used the device already, which must not have spent it.
    run_during(watch, "webcam", *SMALL, "--view=blur", "--virtual-device=/dev/video8")
    assert seen[0].shape == (180, 320, 3)
    left = seen[0][-20, :70].astype(int)  # a white bar, then a yellow one: not mirrored, not sharp
    print(left[::8].tolist())
    assert left[5].min() > 150 and left[-10, 0] < 60
    assert np.abs(np.diff(left, axis=0)).max() < 60


def an_mjpg_camera_is_decoded() -> None:
    bgr = np.full((180, 320, 3), (200, 120, 30), np.uint8)
    jpeg, done = cv2.imencode(".jpg", bgr)[1].tobytes(), threading.Event()
    with Path("/dev/video9").open("r+b", buffering=0) as device:
        layout = struct.pack("2I2I4s3I", 2, 0, 320, 180, b"MJPG", 1, 0, 65_536)
        fcntl.ioctl(device, SET_FORMAT, bytearray(layout.ljust(208, b"\0")))
        device.write(jpeg)

        def film() -> None:
            while not done.wait(0.2):
                device.write(jpeg)

        with ThreadPoolExecutor(1) as pool:
            pool.submit(film)
            try:
                options = "--view", "outline", "--duration", "3", "--record", "m.mkv"
                assert "MJPG" in run("webcam", "9", *SMALL, *options)
            finally:
                done.set()
    colour = recorded("m.mkv")[-1].to_ndarray(format="bgr24")[90, 160].astype(int)
    assert np.abs(colour - bgr[0, 0]).max() < 6, colour


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    checks = [
        doctor_lists_the_camera,
        the_first_camera_is_recorded_at_its_own_times,
        a_name_works_and_the_real_mode_is_told,
        stream_gives_true_colours,
        a_busy_camera_is_named,
        a_forbidden_camera_is_named,
    ]
    if Path("/dev/video8").exists():
        checks += [the_virtual_camera_sends_blur, an_mjpg_camera_is_decoded]
    checks.append(an_unplugged_camera_is_waited_for)  # last, since a failure leaves no camera
    failed = 0
    for check in checks:
        try:
            check()
            print("PASS", check.__name__)
        except Exception:
            failed += 1
            print("FAIL", check.__name__, traceback.format_exc())
    print(f"{failed} failed" if failed else PASSED)


if __name__ == "__main__":
    main()
