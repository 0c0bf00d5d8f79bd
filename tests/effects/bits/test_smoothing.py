import cv2
import numpy as np
import pytest

from salstream.effects.bits.background import Background
from salstream.effects.bits.smoothing import smoothed
from salstream.media.frame import Frame

SIZE = 853, 479
SUBJECT = np.s_[150:330, 300:520]


def filtered(picture, strength=1):
    saliency = np.zeros(picture.size[::-1], np.float32)
    saliency[SUBJECT] = 1
    background = Background(picture.size)
    return smoothed(picture, background.update(saliency), background.block, strength)


def grain(layout):
    pixels = np.random.default_rng(0).normal(128, 4, (*SIZE[::-1], 3)).astype(np.uint8)
    picture = Frame.from_array(pixels).picture()
    return picture if layout == "gbrp" else Frame.from_array(pixels).canvas().converted(layout)


@pytest.mark.parametrize("layout", ["yuv420p", "yuv420p10le", "yuv444p", "gbrp", "gray16le"])
def test_noise_leaves_the_background_and_the_subject_stays_exact(layout):
    picture = grain(layout)
    before = [plane.copy() for plane in picture.planes]
    after = filtered(picture).planes
    assert after[0][:, :200].std() < 0.5 * before[0][:, :200].std()
    for index, (old, new) in enumerate(zip(before, after, strict=True)):
        inside = np.s_[75:165, 150:260] if index and "420" in layout else SUBJECT
        assert (old[inside] == new[inside]).all() and (old != new).any()
        assert (old == picture.planes[index]).all()


def test_small_print_keeps_its_contrast():
    page = np.full(SIZE[::-1], 40, np.uint8)
    cv2.putText(page, "Small print, 12 pixels high", (30, 450), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 235)
    result = filtered(Frame.from_array(page).picture()).planes[0]
    assert result[page > 200].min() - result[page < 60].max() > 100


def test_strength_removes_more():
    picture = grain("yuv420p")
    weak, strong = (filtered(picture, s).planes[0][:, :200].std() for s in (0.3, 2))
    assert strong < 0.7 * weak
