import threading

import numpy as np
import pytest

import salstream
from salstream.errors import MissingInputError
from tools import make_samples


def test_frames_come_with_their_time_picture_and_map(sample_clip):
    frames = list(salstream.stream(sample_clip, seeds="boundary", start=1.9, end="0:02.1"))
    indices = range(make_samples.CUT - 3, make_samples.CUT + 3)
    assert [frame.time * make_samples.FPS for frame in frames] == pytest.approx(indices)
    assert [frame.saliency.cut for frame in frames] == [i == make_samples.CUT for i in indices]
    assert frames[0].rgb.shape == (*frames[0].saliency.map.shape, 3) == (360, 640, 3)


def test_every_run_gives_the_same_maps(sample_clip):
    first, second = (
        [frame.saliency.small for frame in salstream.stream(sample_clip, end=0.3)] for _ in "12"
    )
    assert np.array_equal(first, second)


def test_breaking_off_ends_the_threads(sample_clip):
    before = set(threading.enumerate())
    for _ in salstream.stream(sample_clip, seeds="boundary"):
        assert set(threading.enumerate()) - before
        break
    assert set(threading.enumerate()) <= before


def test_a_missing_file_fails_at_the_call(tmp_path):
    with pytest.raises(MissingInputError):
        salstream.stream(tmp_path / "none.mp4")


def test_damage_is_a_warning_after_the_last_frame(sample_clip, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(sample_clip.read_bytes()[:40_000])
    with pytest.warns(RuntimeWarning, match="cut short"):
        frames = list(salstream.stream(tmp_path / "cut.mp4", seeds="boundary"))
    assert 0 < len(frames) < make_samples.FRAMES
