import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from salstream.saliency.camera import CameraModel
from salstream.saliency.flow import Flow, FlowEstimator
from salstream.saliency.graph import BOTTOM
from salstream.saliency.matte import CONTRAST, SMOOTHNESS, WINDOW, matte
from salstream.saliency.seeds.motion import _share_among_kin, touched_sides
from salstream.saliency.seeds.movement import Movement, _own_speed, _remember
from salstream.saliency.steady import KEEP, TOLERANCE, Steadier
from salstream.scaling import shrink_quickly
from tests.saliency.scenes import GRID, segmented, texture

SIZE = 160, 90


def test_the_camera_model_recovers_a_pan_and_zoom_past_a_large_subject():
    y, x = np.mgrid[-45:45, -80:80].astype(np.float32)
    camera = np.dstack([2 + 0.01 * x + 1e-4 * x * y, -1 + 0.01 * y + 1e-4 * y * y])
    flow = camera + np.random.default_rng(0).normal(0, 0.05, camera.shape).astype(np.float32)
    flow[10:80, 30:90] = -3, 2
    fitted, noise = CameraModel(SIZE).fit(flow, np.zeros(x.shape, np.float32))
    assert np.abs(fitted - camera).max() < 0.1 and 0.04 < noise < 0.15


def test_flow_carries_a_map_along():
    wide, estimator = texture((200, 90))[..., 0], FlowEstimator(fine=False)
    assert estimator.update(wide[:, 10:170].copy()) is None
    flow = estimator.update(wide[:, 7:167].copy())
    before = np.zeros((90, 160), np.float32)
    before[:, 50:70] = 1
    assert np.abs(flow.carry(before) - np.roll(before, 3, 1)).mean() < 0.002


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


@pytest.mark.parametrize("shape", [(4, 4), (10, 34)])
def test_steadying_blends_along_the_flow_where_the_colours_agree(shape):
    rng, steadier, (height, width) = np.random.default_rng(0), Steadier(), shape
    past, new = 0.1 + 0.9 * rng.random((2, *shape), np.float32)
    before, now = rng.integers(0, 30, (2, 4, *shape), np.uint8)
    vectors = rng.normal(0, 2, (height // 2, width // 2, 2)).astype(np.float32)
    np.testing.assert_array_equal(steadier.update(past, before, None), past)
    found = steadier.update(new, now, Flow(vectors, None, None))
    for y, x in np.ndindex(vectors.shape[:2]):
        place = np.clip(2 * (vectors[y, x, ::-1] + (y, x)), 0, (height - 2, width - 2))
        carried = map_coordinates(past, np.indices((2, 2)) + place[:, None, None], order=1)
        block, (top, left) = (
            np.s_[..., 2 * y : 2 * y + 2, 2 * x : 2 * x + 2],
            place.round().astype(int),
        )
        steps = now[block][:3].astype(int) - before[:3, top : top + 2, left : left + 2]
        keep = KEEP * max(0, 1 - np.square(steps.trace(0, 1, 2) / 2 / TOLERANCE).sum())
        np.testing.assert_allclose(
            found[block], keep * carried + (1 - keep) * new[block], atol=1e-5
        )


def test_a_steadied_map_fades_to_exactly_nothing():
    steadier, planes = Steadier(), np.zeros((4, 8, 8), np.uint8)
    maps = [
        steadier.update(np.full((8, 8), time < 2, np.float32), planes, None) for time in range(24)
    ]
    assert maps[1].min() == 1 > maps[2].max() > 0.5 and not maps[-1].any()


def test_own_speed_is_the_speed_that_explains_the_pixels():
    rng = np.random.default_rng(0)
    flow, camera = rng.normal(0, 2, (2, 99, 2)).astype(np.float32)
    flow_error, camera_error = rng.integers(0, 30, (2, 99), np.uint8)
    floors, found = np.float32([0.2, 4]), np.empty(99, np.float32)
    _own_speed(flow.ravel(), camera.ravel(), flow_error, camera_error, *floors, found)
    own = flow - camera
    parallax = (own * camera).sum(axis=1).clip(0) / (np.hypot(*camera.T) + 0.3)
    belief = 2 * (camera_error - np.maximum(0.7 * flow_error + 0.5, 4)) / (camera_error + 2)
    wanted = belief.clip(0, 1) * (np.hypot(*own.T) - parallax - 0.2).clip(0)
    np.testing.assert_allclose(found, wanted, atol=1e-5)
    evidence = rng.random(99, np.float32)
    wanted = 0.6 * evidence + 0.4 * np.minimum(found / 2, 1) ** 0.75
    _remember(found, np.float32(0.5), np.float32(0.4), evidence)
    np.testing.assert_allclose(evidence, wanted, atol=1e-5)


def test_the_matte_is_a_guided_filter():
    luma, saliency = (
        texture((120, 60))[..., 0].copy(),
        texture((60, 30), 1, low=0, high=255)[..., 0] / 255,
    )
    guide = shrink_quickly(luma, (60, 30)).astype(float)
    mean = lambda image: cv2.blur(image, WINDOW)  # noqa: E731
    variance = mean(guide**2) - mean(guide) ** 2
    slope = (mean(guide * saliency) - mean(guide) * mean(saliency)) / (variance + SMOOTHNESS)
    offset = mean(saliency) - slope * mean(guide)
    slope, offset = (cv2.resize(cv2.blur(c, (3, 3)), (120, 60)) for c in (slope, offset))
    wanted = 255 * np.clip((slope * luma + offset - 0.5) * CONTRAST + 0.5, 0, 1)
    np.testing.assert_allclose(matte(saliency.astype(np.float32), luma), wanted, atol=1)
