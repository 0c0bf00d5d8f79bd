from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import salstream
from salstream.errors import InputError, UsageError
from tests.saliency.scenes import meadow, overlap, photo, texture, with_disc
from tools import make_samples

SEEDS = ["learned", "motion", "boundary"]
RGB, MASK = with_disc(meadow(), (130, 80), 45)


@pytest.fixture(scope="module")
def clip():
    return list(make_samples.frames((320, 180)))


def run(frames, **options):
    detector = salstream.Detector(**options)
    return [detector.process(frame) for frame in frames]


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("refine", [False, True])
def test_a_planted_subject_is_found(seeds, refine):
    saliency = salstream.detect(RGB, seeds=seeds, refine=refine)
    assert saliency.dtype == np.float32 and saliency.shape == MASK.shape
    assert overlap(saliency, MASK) > 0.85


def test_the_box_surrounds_the_subject_in_the_frames_own_pixels():
    frame, prior = cv2.resize(RGB, None, fx=3, fy=3), MASK.copy()
    prior[150:155, 300:305] = True  # a speck
    box = salstream.Detector().process(frame, prior=prior).box
    np.testing.assert_allclose(np.divide(box, 3), (85, 35, 91, 91), atol=3)


@pytest.mark.parametrize("refine", [False, True])
def test_the_sample_is_followed_through_its_cut(clip, refine):
    results = run((rgb for rgb, _ in clip), refine=refine)
    assert [i for i, result in enumerate(results) if result.cut] == [make_samples.CUT]
    scores = [
        overlap(result.map, mask > 0) for result, (_, mask) in zip(results, clip, strict=True)
    ]
    assert np.mean(scores) > 0.8 and min(scores) > 0.5


@pytest.mark.parametrize("seeds", SEEDS)
def test_runs_repeat_exactly_in_any_thread_and_results_stay_valid(clip, seeds):
    frames = [rgb for rgb, _ in clip[50:70]]
    detector, buffer = salstream.Detector(seeds=seeds, refine=True), np.empty_like(frames[0])
    detector.process(RGB)
    detector.reset()
    eager = []
    for frame in frames:
        buffer[:] = frame
        eager.append(detector.process(buffer).map.copy())
    with ThreadPoolExecutor(2) as pool:
        for lazy in pool.map(lambda _: run(frames, seeds=seeds, refine=True), range(2)):
            np.testing.assert_array_equal([result.map for result in lazy], eager)


@pytest.mark.parametrize("seeds", SEEDS)
def test_without_reuse_earlier_frames_do_not_matter(clip, seeds):
    frames = [rgb for rgb, _ in clip[:5]]
    last, alone = (run(f, seeds=seeds, refine=True, reuse=False)[-1] for f in (frames, frames[-1:]))
    np.testing.assert_array_equal(last.map, alone.map)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_flat_frame_gives_an_empty_map_at_once(seeds, level):
    noise = np.random.default_rng(0).integers(-3, 4, RGB.shape)
    flat = (level + noise).clip(0, 255).astype(np.uint8)
    assert not salstream.detect(flat, seeds=seeds).any()
    result = run([RGB, RGB, flat], seeds=seeds, refine=True)[-1]
    assert not result.map.any() and result.box is None


@pytest.mark.parametrize("seeds", SEEDS)
def test_any_size_and_any_content_gives_a_map_in_range(seeds):
    rng, detector = np.random.default_rng(0), salstream.Detector(seeds=seeds, refine=True)
    sizes = [(1, 1), (1, 2), (3, 700), (4000, 2), (17, 31), (90, 1000), (481, 853)]
    for height, width in sizes:
        for barred in False, True, False:
            frame = rng.integers(0, 256, (height, width, 3), np.uint8)
            frame[: barred * height * 2 // 5] = frame[height - barred * height * 2 // 5 :] = 0
            result = detector.process(frame)
            assert result.matte(frame[..., 0]).shape == (height, width)
            for saliency in result.map, salstream.detect(frame, seeds=seeds):
                assert saliency.shape == (height, width)
                assert 0 <= saliency.min() <= saliency.max() <= 1


def test_every_layout_of_the_same_picture_gives_the_same_map():
    def saliency(image, **options):
        return salstream.Detector(**options).process(image).map

    wanted, frozen = saliency(RGB), RGB.copy()
    frozen.flags.writeable = False
    opaque = cv2.cvtColor(RGB, cv2.COLOR_RGB2RGBA)
    for same in frozen, opaque, opaque[..., :3], np.asfortranarray(RGB):
        np.testing.assert_array_equal(saliency(same), wanted)
    np.testing.assert_array_equal(saliency(RGB[..., ::-1], channels="bgr"), wanted)
    np.testing.assert_array_equal(saliency(RGB[..., 0]), saliency(RGB[..., [0, 0, 0]]))


@pytest.mark.parametrize(
    "image, named",
    [
        (RGB / 255, "uint8"),
        (RGB[:0], "empty"),
        (RGB[..., :2], "shape"),
        (RGB[None], "shape"),
        (RGB.ravel(), "shape"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "more than"),
        ("photo.jpg", "NumPy array"),
    ],
)
def test_a_wrong_array_is_refused(image, named):
    with pytest.raises(InputError, match=named):
        salstream.detect(image)


@pytest.mark.parametrize(
    "options", [{"seeds": "edge"}, {"channels": "yuv"}, {"seeds": "motion", "model": "m.onnx"}]
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(UsageError):
        salstream.Detector(**options)


@pytest.mark.parametrize("axis", [0, 1])
def test_black_bars_are_not_the_border(axis):
    pads = [(0, 0)] * 3
    pads[axis] = 40, 40
    barred = np.pad(RGB, pads, constant_values=16)
    result = salstream.Detector(seeds="boundary").process(barred)
    np.testing.assert_allclose(result.content, (40 * axis, 40 - 40 * axis, 320, 180), atol=4)
    assert overlap(result.map, np.pad(MASK, pads[:2])) > 0.85


def test_a_subject_on_black_has_no_bars():
    rgb, _ = with_disc(np.zeros_like(RGB), (160, 90), 50)
    assert salstream.Detector().process(rgb).content == (0, 0, 320, 180)


def test_a_cut_or_a_new_size_starts_afresh_and_a_flash_or_a_pan_does_not():
    first, second = photo(0, (500, 180)), photo(2, (320, 180))
    panning = [first[:, x : x + 320] for x in range(0, 140, 7)]
    panning[9] = cv2.add(panning[9], (110, 110, 110, 0))
    panning[14] = np.full_like(second, 255)
    results = run([*panning, second, second, second[:170]], seeds="boundary")
    assert [i for i, result in enumerate(results) if result.cut] == [20, 22]
    np.testing.assert_array_equal(results[20].map, run([second], seeds="boundary")[0].map)


@pytest.mark.parametrize("seeds", SEEDS)
def test_the_map_does_not_trail_a_moving_subject(seeds):
    frames, masks = zip(
        *(with_disc(meadow(), (x, 90), 35) for x in range(60, 260, 10)), strict=True
    )
    results = run(frames, seeds=seeds)
    for time in range(3, len(frames)):
        assert results[time].map[masks[time - 3] & ~masks[time]].mean() < 1 / 3
        assert results[time].map[masks[time] & ~masks[time - 3]].mean() > 0.75


def test_reuse_calms_the_flicker_that_noise_causes(clip):
    rng = np.random.default_rng(0)
    noisy = [
        (clip[0][0] + rng.normal(0, 8, RGB.shape)).clip(0, 255).astype(np.uint8) for _ in range(30)
    ]
    steady, restless = (
        np.abs(
            np.diff(
                [result.map for result in run(noisy, seeds="boundary", reuse=reuse)[5:]], axis=0
            )
        ).mean()
        for reuse in (True, False)
    )
    assert steady < restless / 2


def camouflaged(time, pan):
    """A patch of the backdrop's own texture, which only its motion gives away."""
    frame = texture((700, 180))[:, pan * time : pan * time + 320].copy()
    mask, x = np.zeros(frame.shape[:2], bool), 60 + 3 * time
    frame[50:130, x : x + 80], mask[50:130, x : x + 80] = texture((80, 80), seed=1), True
    return frame, mask


@pytest.mark.parametrize("pan", [0, 4])
def test_motion_finds_a_camouflaged_subject_and_keeps_it_when_it_stops(pan):
    frames, masks = zip(*(camouflaged(min(time, 20), pan) for time in range(120)), strict=True)
    results = run(frames, seeds="motion")
    assert overlap(results[20].map, masks[20]) > 0.6
    assert overlap(results[-1].map, masks[-1]) > 0.6
    assert overlap(run(frames[:21], seeds="boundary")[-1].map, masks[20]) < 0.4


def test_a_matte_has_the_full_size_frames_edge_and_no_holes():
    rgb, mask = with_disc(np.full((720, 1280, 3), (170, 200, 230), np.uint8), (600, 380), 220)
    result = salstream.Detector(seeds="boundary").process(rgb)
    matte = result.matte(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) / 255
    assert np.abs(matte - mask).mean() < np.abs(result.map - mask).mean() / 2
    assert matte[cv2.erode(mask.view(np.uint8), np.ones((15, 15))) > 0].min() > 0.95
