import cv2
import numpy as np
import pytest

from salstream.evaluation.flicker import Flicker
from salstream.evaluation.metrics import MeanScores, score
from tests.saliency.scenes import meadow, with_disc


def cases():
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape = rng.integers(20, 90, 2)
        field = cv2.GaussianBlur(rng.normal(size=shape), None, 5)
        noisy = field / field.std() + rng.normal(0, rng.uniform(0.2, 2), shape)
        yield cv2.normalize(noisy, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U), field > field.mean()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_scores_are_pysodmetrics():
    sod = pytest.importorskip("py_sod_metrics")
    ours, theirs = MeanScores(), [sod.Fmeasure(), sod.MAE(), sod.Smeasure()]
    for levels, truth in cases():
        ours.add(score(levels / np.float32(255), truth))
        for metric in theirs:
            metric.step(levels, truth * np.uint8(255))
    found, wanted = ours.result(), {k: v for m in theirs for k, v in m.get_results().items()}
    np.testing.assert_allclose(found.f, wanted["fm"]["curve"][::-1], atol=5e-3)
    assert found.mean_f == pytest.approx(wanted["fm"]["curve"].mean(), abs=1e-3)
    assert found.adaptive_f == pytest.approx(wanted["fm"]["adp"], abs=1e-6)
    assert found.mae == pytest.approx(wanted["mae"], abs=1e-6)
    assert found.s_measure == pytest.approx(wanted["sm"], abs=1e-3)


def test_the_curves_are_counted_at_each_threshold_with_no_stretching():
    levels, truth = next(cases())
    scores = score((levels // 2) / np.float32(255), truth)
    for threshold in 0, 1, 60, 127:
        found = levels // 2 >= threshold
        precision, recall = (found & truth).sum() / found.sum(), (found & truth).sum() / truth.sum()
        assert (scores.precision[threshold], scores.recall[threshold]) == (precision, recall)
        assert scores.f[threshold] == pytest.approx(
            1.3 * precision * recall / (0.3 * precision + recall)
        )
    assert not scores.f[128:].any()


@pytest.mark.parametrize("level", [0, 1])
def test_a_mask_of_one_class_scores_finitely(level):
    truth = np.full((9, 9), level, bool)
    right, wrong = score(truth.astype(np.float32), truth), score(np.float32(1) - truth, truth)
    assert (right.mae, right.s_measure, wrong.mae, wrong.s_measure) == (0, 1, 1, 0)
    assert np.isfinite([right.f, wrong.f]).all()


def test_flicker_forgives_motion_and_counts_blinking():
    flicker = Flicker()
    for time in range(2):
        rgb, mask = with_disc(meadow(), (100 + 5 * time, 90), 40)
        following = mask.astype(np.float32)
        found = flicker.update(rgb, [following, following * time])
    assert found[0] < 0.005 and found[1] == pytest.approx(mask.mean())
