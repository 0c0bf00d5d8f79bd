import json
import os
import sys
import threading
from itertools import repeat, takewhile
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np
import pytest
from PIL import Image

import salstream
from salstream.errors import MissingExtraError, OutputError
from salstream.media.frame import Frame
from salstream.media.live import recorder
from salstream.media.live.sources import open_feed
from salstream.media.live.virtual import VirtualCamera
from salstream.settings.encoding import Encoding, Span
from salstream.settings.live import Capture
from salstream.settings.views import VIEWS
from tests.live.rigs import PATIENCE_S, live_frame, recorded, scene, until


def redness(rgb):
    return rgb[..., 0].astype(int) - rgb[..., 2] > 80


@pytest.mark.parametrize("suffix", recorder.SUFFIXES)
def test_a_recording_has_the_times_of_capture(play, suffix):
    times = np.array([0, 0.031, 0.1, 0.14, 1.7, 1.75])
    report = play([scene()] * 6, list(times + 1000), record=f"out{suffix}")
    shown = np.array([frame.time for frame in recorded(f"out{suffix}")])
    assert shown - shown[0] == pytest.approx(times, abs=0.002)
    assert report.outputs == (f"out{suffix}",)


def test_the_preview_alone_is_mirrored(play, preview, driver):
    play([scene(60)] * 2, view="outline", record="out.mp4", virtual_camera=True)
    assert all(mirrored for _, mirrored, _ in preview.shown)
    sent = cv2.cvtColor(driver.sent[0], cv2.COLOR_YUV2RGB_I420)
    for rgb in (sent, recorded("out.mp4")[0].to_ndarray(format="rgb24")):
        assert np.nonzero(redness(rgb))[1].mean() == pytest.approx(60, abs=3)


def test_duration_counts_from_the_first_frame_and_nothing_is_drawn_for_nobody(play):
    play([scene()] * 30, [500 + n / 30 for n in range(30)], duration=0.2, stats="stats.json")
    stats = json.loads(Path("stats.json").read_text())
    assert 1 <= stats["frames"] <= 6 and stats["dropped"] == 0
    assert set(stats["latency"]) == set(stats["stages"]["bip"]) == {"median_ms", "p95_ms"}
    assert "draw" not in stats["stages"]


def test_duration_ends_a_run_whose_source_has_gone_silent(play):
    over = threading.Event()
    report = play([scene(), lambda: over.wait(PATIENCE_S), scene()], duration=0.1)
    over.set()
    assert report.stats.frames == 1


def test_ctrl_c_is_a_normal_end(play):
    report = play([scene(), scene(), KeyboardInterrupt()], record="out.mp4", stats="stats.json")
    assert report.stats.frames == len(recorded("out.mp4")) == 2
    assert {path.name for path in Path().iterdir()} == {"out.mp4", "stats.json"}


@pytest.mark.parametrize("follow", [False, True])
def test_views_and_the_source_size_may_change_during_a_recording(play, preview, driver, follow):
    steps = [step for _ in VIEWS for step in (scene(), preview.press("v"))]
    steps += [scene()[:121, :161].copy(), scene()]
    report = play(steps, record="out.mkv", virtual_camera=True, follow=follow)
    frames = [frame.to_ndarray(format="rgb24") for frame in recorded("out.mkv")]
    assert [frame.shape for frame in frames] == [(180, 320, 3)] * (len(VIEWS) + 2)
    assert frames[VIEWS.index("cutout")][5, -5] == pytest.approx([0, 177, 64], abs=8)
    assert not report.notes


def test_a_cutout_keeps_its_alpha_where_the_file_can(play):
    play([scene()] * 2, view="cutout", record="out.mov")
    alpha = recorded("out.mov")[-1].to_ndarray(format="rgba")[..., 3]
    assert (alpha[5, -5], alpha[90, 100]) == (0, 255)


def test_follow_keeps_a_moving_subject_in_an_upright_picture(play):
    places = [*range(70, 240, 10), *[240] * 10]
    play([scene(x) for x in places], [n / 8 for n in range(27)], view="outline", aspect="9:16",
         record="out.mp4")  # fmt: skip
    frames = [frame.to_ndarray(format="rgb24") for frame in recorded("out.mp4")]
    assert frames[0].shape == (180, 102, 3)
    for rgb in (frames[0], frames[-1]):
        assert np.nonzero(redness(rgb))[1].mean() == pytest.approx(51, abs=10)


def test_keys_save_under_new_names_and_a_failure_does_not_end_the_run(play, preview, tmp_path):
    def fill_the_disk():
        patch.setattr(Image.Image, "save", lambda *_, **__: (tmp_path / "no" / "file").touch())

    steps = [scene(), preview.press("p", "p", "r"), scene(), scene(), preview.press("r")]
    with pytest.MonkeyPatch.context() as patch:
        report = play([*steps, fill_the_disk, preview.press("p"), scene()])
    first, second, video = report.outputs
    assert first != second and {first, second, video} == {each.name for each in Path().iterdir()}
    assert len(recorded(video)) == 2
    assert report.stats.frames == 4 and "cannot write" in report.notes[0]


def test_new_settings_take_over_while_frames_flow(play, preview):
    def old_settings(_):
        return not preview.shown[-1][2].title.endswith("motion seeds, refined")

    def steps():
        yield from (scene(), preview.press("g", "s", "s"))
        yield from takewhile(old_settings, repeat(scene()))
        yield from (scene(), scene())

    assert {"gwb", "flow"} <= set(play(steps()).stats.stages)


def test_the_virtual_camera_is_kept_alive_in_an_outage(play, driver):
    report = play([scene(), lambda: until(lambda: len(driver.sent) > 2)], virtual_camera=True)
    assert report.stats.frames == 1
    assert np.array_equal(driver.sent[0], driver.sent[2])


def test_the_virtual_camera_gives_true_colours_to_a_reader_that_assumes_bt601(driver):
    camera = VirtualCamera()
    for colour in np.random.default_rng(0).integers(0, 256, (30, 3), np.uint8):
        frame = Frame.from_array(np.full((18, 34, 3), colour))
        for picture in (frame.canvas(), frame.picture()):  # BT.709, and RGB
            camera.send(picture, 30)
            rgb = cv2.cvtColor(driver.sent[-1], cv2.COLOR_YUV2RGB_I420)
            assert np.abs(rgb.astype(int) - colour).max() <= 4


@pytest.mark.skipif(sys.platform != "linux", reason="v4l2loopback is Linux's")
def test_a_loopback_device_gets_a_started_stream_until_the_end(driver, monkeypatch):
    calls = []
    monkeypatch.setattr("fcntl.ioctl", lambda *call: calls.append((*call, len(driver.sent))))
    driver.device = os.devnull
    camera = VirtualCamera()
    for _ in range(2):
        camera.send(Frame.from_array(np.zeros((18, 34, 3), np.uint8)).canvas(), 30)
    ((descriptor, *request),) = calls
    assert request == [0x40045612, (2).to_bytes(4, sys.byteorder), 1]  # STREAMON, for output
    assert os.path.samestat(os.fstat(descriptor), Path(os.devnull).stat())
    camera.close()
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.fstat(descriptor)


def test_a_missing_driver_or_extra_gets_set_up_help(play, driver, monkeypatch):
    driver.installed = False
    with pytest.raises(OutputError, match=r"\(No device found\): install"):
        play([scene()], virtual_camera=True, record="out.mp4")
    assert not list(Path().iterdir())
    monkeypatch.setitem(sys.modules, "pyvirtualcam", None)
    with pytest.raises(MissingExtraError, match="virtual-camera"):
        play([scene()], virtual_camera=True)


def test_a_slow_encoder_leaves_frames_out_and_holds_nothing_up():
    free = threading.Event()
    video = recorder.Recorder(
        Path("out.mp4"), Encoding(), "picture", 30, False, lambda _: free.wait(PATIENCE_S)
    )
    taken = [video.write(live_frame(scene(), n / 30).canvas()) for n in range(20)]
    free.set()
    video.close()
    assert taken[0] and not taken[-1]
    assert len(recorded("out.mp4")) == sum(taken) == 20 - video.left_out


def test_a_file_plays_at_its_own_pace_and_can_loop(sample_clip):
    options = {"seeds": "boundary", "window": False, "start": 1, "end": 1.2}
    stats = salstream.webcam(sample_clip, **options).stats
    assert stats.frames + stats.dropped == 6
    looped = open_feed(sample_clip, Capture(span=Span(1, 1.2), loop=True), print)
    began_s = perf_counter()
    late = next(frame for frame in looped.start() if frame.time > 0.4)
    assert perf_counter() - began_s > late.time - 0.001


def test_the_command_carries_on_without_a_display(salstream_cli, sample_clip):
    code, out, err = salstream_cli("webcam", sample_clip, "--seeds", "boundary", "--end", "0.1")
    assert (code, out) == (0, "")
    assert "there is no display" in err and "640x360 at 30 fps, h264" in err


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("", 1, "no camera was found"),
        ("none.mp4", 1, "does not exist"),
        ("in.mp4 --record in.mp4 --overwrite", 1, "is also an input"),
        ("in.mp4 --record old.mp4", 1, "--overwrite"),
        ("in.mp4 --record out.avi", 2, "use one of .mp4"),
        ("in.mp4 --duration 0", 2, "above zero"),
        ("in.mp4 --fps nan", 2, "fps must be"),
        ("in.mp4 --size big", 2, "is not a size"),
        ("in.mp4 --zoom 0.5", 2, "zoom must be"),
    ],
)
def test_mistakes_get_one_line(salstream_cli, sample_clip, arguments, code, words):
    for name in ("in.mp4", "old.mp4"):
        Path(name).write_bytes(sample_clip.read_bytes())
    ended, _, err = salstream_cli("webcam", *arguments.split())
    assert (ended, err.count("\n")) == (code, 1) and words in err
    assert [each.read_bytes() for each in Path().iterdir()] == [sample_clip.read_bytes()] * 2
