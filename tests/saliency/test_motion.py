import cv2
import numpy as np
import pytest

from salstream.saliency.camera import CameraModel
from salstream.saliency.flow import Flow, FlowEstimator
from salstream.saliency.graph import BOTTOM
from salstream.saliency.matte import CONTRAST, SMOOTHNESS, WINDOW, matte
from salstream.saliency.seeds.motion import _share_among_kin, touched_sides
from salstream.saliency.seeds.movement import Movement
from salstream.saliency.steady import KEEP, TOLERANCE, Steadier
from tests.saliency.scenes import GRID, segmented, texture

SIZE = 160, 90


def test_the_camera_model_recovers_a_pan_and_zoom_past_a_large_subject():
    y, x = np.mgrid[-45:45, -80:80].astype(np.float32)
    camera = np.dstack([2 + 0.01 * x + 1e-4 * x * y, -1 + 0.01 * y + 1e-4 * y * y])
    flow = camera + np.random.default_rng(0).normal(0, 0.05, camera.shape).astype(np.float32)
    flow[10:80, 30:90] = -3, 2
    fitted, noise = CameraModel(SIZE).fit(flow, np.ones(x.shape, np.float32))
    assert np.abs(fitted - camera).max() < 0.1 and 0.04 < noise < 0.15


def test_flow_carries_a_map_of_any_size_along():
    wide, estimator = texture((200, 90))[..., 0], FlowEstimator(fine=False)
    assert estimator.update(wide[:, 10:170].copy()) is None
    flow = estimator.update(wide[:, 7:167].copy())
    for scale in 1, 2:
        before = np.zeros((90 * scale, 160 * scale), np.float32)
        before[:, 50 * scale : 70 * scale] = 1
        assert np.abs(flow.carry(before) - np.roll(before, 3 * scale, 1)).mean() < 0.002


@pytest.mark.parametrize("fine", [False, True])
@pytest.mark.parametrize("contrast", [0.03, 1])
def test_noise_and_changing_light_are_not_motion(fine, contrast):
    rng, scene = np.random.default_rng(0), 120 + contrast * (texture(SIZE)[..., 0] - 120.0)
    scene[:, :60] = np.linspace(100, 130, 60)  # a bare wall
    estimator, movement = FlowEstimator(fine=fine), Movement()
    for time in range(150):
        frame = scene * (1 + 0.02 * np.sin(time)) + rng.normal(0, 1.5, scene.shape)
        if flow := estimator.update(frame.clip(0, 255).astype(np.uint8)):
            evidence = movement.update(flow)
    assert evidence.max() < 0.1


def test_kin_share_a_gaussian_weighted_mean():
    rng = np.random.default_rng(0)
    features, motion = 3 * rng.random((5, 77), np.float32), rng.random(77, np.float32)
    weights = np.exp(-np.square(features[:, None] - features[:, :, None]).sum(axis=0) / 2)
    _share_among_kin(features, motion, found := np.empty_like(motion))
    np.testing.assert_allclose(found, weights @ motion / weights.sum(axis=1), rtol=1e-3)


def test_a_still_body_under_a_moving_head_touches_the_bottom():
    sides = segmented(0)[2].sides
    rows, columns = np.divmod(np.arange(GRID.count), GRID.columns)
    person = (abs(columns - 6) <= 3) & (rows >= 3)
    assert (
        touched_sides(sides, person & (rows < 6), np.tile(person, (3, 1)).astype(float)) == BOTTOM
    )


def test_steadying_blends_only_where_the_picture_agrees():
    rng, steadier = np.random.default_rng(0), Steadier()
    maps, greys = (
        0.1 + 0.9 * rng.random((2, 9, 33), np.float32),
        rng.integers(0, 40, (2, 9, 33), np.uint8),
    )
    np.testing.assert_array_equal(steadier.update(maps[0], greys[0], None), maps[0])
    keep = KEEP * np.maximum(1 - np.square(cv2.absdiff(*greys) / TOLERANCE), 0)
    wanted = keep * maps[0] + (1 - keep) * maps[1]
    np.testing.assert_allclose(steadier.update(maps[1], greys[1], None), wanted, atol=1e-6)


def test_steadying_follows_the_flow():
    past, grey, steadier = np.zeros((20, 40), np.float32), np.zeros((20, 40), np.uint8), Steadier()
    past[:, 10:20] = 1
    steadier.update(past, grey, None)
    vectors = np.broadcast_to(np.float32([-2, 0]), (10, 20, 2)).copy()
    found = steadier.update(0 * past, grey, Flow(vectors, grey[:10, :20], grey[:10, :20]))
    np.testing.assert_allclose(found, KEEP * np.roll(past, 4, 1), atol=1e-6)


def test_the_matte_is_a_guided_filter():
    luma, saliency = (
        texture((120, 60))[..., 0].copy(),
        texture((60, 30), 1, low=0, high=255)[..., 0] / 255,
    )
    guide = cv2.resize(luma, (60, 30), interpolation=cv2.INTER_AREA).astype(float)
    mean = lambda image: cv2.blur(image, WINDOW)  # noqa: E731
    variance = mean(guide**2) - mean(guide) ** 2
    slope = (mean(guide * saliency) - mean(guide) * mean(saliency)) / (variance + SMOOTHNESS)
    offset = mean(saliency) - slope * mean(guide)
    slope, offset = (cv2.resize(cv2.blur(c, (3, 3)), (120, 60)) for c in (slope, offset))
    wanted = 255 * np.clip((slope * luma + offset - 0.5) * CONTRAST + 0.5, 0, 1)
    np.testing.assert_allclose(matte(saliency.astype(np.float32), luma), wanted, atol=1)
