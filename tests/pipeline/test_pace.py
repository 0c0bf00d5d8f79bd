import numpy as np
import pytest

from salstream.pipeline.cropping.pace import Pace

WALL = np.random.default_rng(0).integers(0, 256, (15, 27, 3), np.uint8).repeat(12, 0).repeat(12, 1)


def detected(rate=30, frames=20, camera_step=0, subject_step=0, cut=None, dimmed=1):
    """The frames wanted, of a small white square before a chequered wall."""
    pace, wanted = Pace(), []
    for index in range(frames):
        if pace.wants(index / rate, index == cut):
            wanted.append(index)
            rgb = np.roll(WALL, index * camera_step, axis=1)
            saliency = np.zeros(rgb.shape[:2], np.float32)
            square = np.s_[80:100, index * subject_step : index * subject_step + 20]
            rgb[square], saliency[square] = 255, 1
            pace.saw(rgb // dimmed, saliency)
    return wanted


def test_a_calm_shot_is_detected_at_half_the_rate_once_it_has_settled():
    assert detected() == [*range(9), 10, 12, 14, 16, 18]
    assert detected(rate=60, frames=30) == [*range(0, 17, 2), 20, 24, 28]


@pytest.mark.parametrize("dimmed", [1, 10])
@pytest.mark.parametrize("move", ["camera_step", "subject_step"])
def test_a_quick_camera_or_a_quick_small_subject_keeps_the_full_rate(move, dimmed):
    assert detected(dimmed=dimmed, **{move: 12}) == list(range(20))


def test_a_slow_pan_is_calm():
    assert detected(camera_step=1) == detected()


def test_a_cut_is_detected_in_at_once_and_settles_again():
    assert detected(frames=24, cut=11) == [*range(9), *range(10, 20), 21, 23]


def test_a_slow_video_loses_no_frame():
    assert detected(rate=15) == list(range(20))
