import numpy as np
import pytest

from salstream.effects.framing.plan import CropPlan, Keyframe, Shot, WindowPath
from salstream.evaluation.framing import CropScore, CropScorer


def mask_of(left, right):
    mask = np.zeros((160, 320), bool)
    mask[40:120, left:right] = True
    return mask


def test_the_figures_of_a_known_plan():
    def shot(start, *places):
        keyframes = [Keyframe(start + index, x, 0) for index, x in enumerate(places)]
        return Shot(start, (WindowPath(90, 160, tuple(keyframes)),))

    plan = CropPlan((320, 160), (90, 160), (shot(0, 20, 30, 20), shot(3, 200)), 4)
    scorer = CropScorer()
    for time in range(4):
        scorer.add(None, mask_of(20, 140) if time < 3 else mask_of(0, 0), time)
    score = scorer.finish(plan)
    assert (score.kept, score.centre, score.best) == pytest.approx((90 / 120, 25 / 120, 90 / 120))
    assert score.gap_closed == pytest.approx(1)
    assert score.jitter_px == pytest.approx(20 * 480 / 160)


@pytest.mark.parametrize(("blind", "gap"), [(False, 1), (True, 0)])
def test_true_maps_close_the_gap_and_empty_ones_do_not(blind, gap):
    scorer = CropScorer()
    for index in range(48):
        mask = mask_of(10 + 4 * index, 60 + 4 * index)
        scorer.add(mask[::2, ::2] * np.uint8(0 if blind else 255), mask)
    score = scorer.finish()
    assert score.gap_closed == pytest.approx(gap, abs=0.01)
    assert score.jitter_px < 0.5


def test_clips_count_the_same_and_an_unlabelled_one_has_no_score():
    mean = CropScore.mean([CropScore(0.5, 0.4, 0.6, 0), CropScore(1, 0.2, 1, 1)])
    assert (mean.gap_closed, mean.jitter_px) == pytest.approx((0.9, 0.5))
    assert CropScore(1, 1, 1, 0).as_json()["gap_closed"] is None
    scorer = CropScorer()
    scorer.add(np.ones((4, 4), np.float32), mask_of(0, 0))
    assert scorer.finish() is None
