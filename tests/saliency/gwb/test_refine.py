import cv2
import numpy as np
import pytest

import salstream
from salstream.errors import InputError
from tests.saliency.scenes import meadow, overlap, with_disc

RGB, MASK = with_disc(meadow(), (130, 80), 45)


def test_a_blurred_mask_gets_its_edge_back():
    prior = cv2.GaussianBlur(MASK.astype(np.float32), None, 12)
    refined = salstream.refine(RGB, prior)
    assert np.abs(refined - MASK).mean() < np.abs(prior - MASK).mean() / 4


def test_a_hazy_prior_is_lifted():
    prior = 0.25 + 0.1 * MASK + 0.1 * np.random.default_rng(0).random(MASK.shape)
    assert overlap(salstream.refine(RGB, prior, seeds="boundary"), MASK) > 0.85


def test_a_decisive_prior_wins_over_our_own_choice():
    rgb, other = with_disc(RGB, (280, 150), 24, (60, 70, 150))
    assert overlap(salstream.refine(rgb, other), other) > 0.85


@pytest.mark.parametrize(
    "scale, dtype", [(1, bool), (1, np.uint8), (255, np.uint8), (65535, np.uint16), (1, float)]
)
def test_a_prior_of_any_type_and_size_gives_the_same(scale, dtype):
    small = MASK[::3, ::3]
    wanted = salstream.refine(RGB, small.astype(np.float32), seeds="boundary")
    found = salstream.refine(RGB, (small * scale).astype(dtype), seeds="boundary")
    np.testing.assert_array_equal(found, wanted)
    assert overlap(found, MASK) > 0.9


@pytest.mark.parametrize("level", [0, 1])
def test_a_prior_of_one_class_is_left_alone(level):
    assert (salstream.refine(RGB, np.full((9, 16), level, float)).round(2) == level).all()


@pytest.mark.parametrize(
    "prior, named",
    [
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), 200.0), "must lie in"),
        (np.zeros((9, 9, 3)), "shape"),
        (np.zeros((0, 9)), "empty"),
        (None, "NumPy array"),
    ],
)
def test_a_wrong_prior_is_refused(prior, named):
    with pytest.raises(InputError, match=named):
        salstream.refine(RGB, prior)


def test_state_is_reused_and_does_not_drift():
    wide, detector, reused = (
        meadow((720, 180)),
        salstream.Detector(seeds="boundary", refine=True),
        [],
    )
    for t in range(400):
        rgb, mask = with_disc(wide[:, t : t + 320], (160 + 60 * np.sin(t / 40), 90), 40)
        result = detector.process(rgb)
        reused.append(result.reused)
        assert not result.cut
    cold = salstream.Detector(seeds="boundary", refine=True).process(rgb)
    assert reused[0] == cold.reused == 0 and np.mean(reused) > 0.5
    assert overlap(result.map, mask) > overlap(cold.map, mask) - 0.03 > 0.85
    assert np.abs(result.map - cold.map).mean() < 0.01
