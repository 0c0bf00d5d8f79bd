import numpy as np
import pytest

from salstream.effects.framing.follow import Follower
from tests.effects.framing.scenes import FRAME, result


def follow(scene, seconds, fps=15, aspect=9 / 16, zoom=1):
    follower = Follower(aspect, zoom)
    times = np.arange(round(seconds * fps) + 1) / fps
    return np.array([follower.update(scene(time), time) for time in times])


def centres(windows):
    return windows[:, 0] + windows[:, 2] / 2


def test_it_starts_on_the_subject_and_ignores_swaying():
    path = centres(follow(lambda t: result((200 + 15 * np.sin(4 * t), 180, 80, 200)), 3))
    assert path[0] == pytest.approx(200, abs=3)
    assert np.ptp(path) == 0


def test_it_eases_without_overshoot_alike_at_any_frame_rate():
    def scene(time):
        return result((200 if time < 0.5 else 270, 180, 80, 200))

    slow, quick = centres(follow(scene, 4, fps=10)), centres(follow(scene, 4, fps=60))
    assert np.abs(slow - quick[::6]).max() < 7
    assert quick[-1] == pytest.approx(270, abs=3)
    assert 0 <= np.diff(quick).min() <= np.diff(quick).max() < 2


def test_it_holds_with_no_subject_and_jumps_at_a_cut():
    def scene(time):
        return result((150, 180, 80, 200)) if time < 1 else result()

    assert np.ptp(centres(follow(scene, 3))) == 0
    assert centres(follow(lambda _: result(), 0.2)) == pytest.approx(320)
    cut = centres(follow(lambda t: result((150 if t < 1 else 500, 180, 80, 200), cut=t == 1), 2))
    assert cut == pytest.approx([150] * 15 + [500] * 16, abs=3)


def test_it_stays_with_one_of_two_until_that_one_leaves():
    def scene(time):
        first = [(120, 180, 80, 200)] if time < 2 else []
        return result(*first, (520, 180, 80, 150 if time < 0.5 else 300))

    path = centres(follow(scene, 6))
    assert path[:40] == pytest.approx(120, abs=3)
    assert path[-1] == pytest.approx(520, abs=4)


def test_it_keeps_the_head_and_stays_inside_the_bars():
    person = (320, 110, 50, 60), (320, 240, 200, 200)
    windows = follow(lambda _: result(*person, content=(0, 40, 640, 280)), 0.2, aspect=None, zoom=2)
    _, y, width, height = windows[-1]
    assert 60 <= y <= 80
    assert (width, height) == (248, 140)
    assert Follower(None, 2).output_size(FRAME) == FRAME
