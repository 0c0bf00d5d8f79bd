import cv2
import numpy as np
import pytest

from salstream.effects.paint import paint, to_planes
from salstream.media.colour import BT601, BT709, BT2020, Colour


def stretched(layer, shape):
    return cv2.resize(layer.astype(np.float32), shape[::-1])


@pytest.mark.parametrize("seed", range(40))
def test_paint_matches_a_plain_blend_and_spares_the_padding(seed):
    random = np.random.default_rng(seed)
    rows, columns = random.integers(1, 100, 2)
    padded = random.integers(0, 256, (rows, columns + seed % 5), np.uint8)
    colour, keep = (random.integers(0, 256, random.integers(1, 40, 2), np.uint8) for _ in "ck")
    before, plane = padded.copy(), padded[:, :columns]
    kept = stretched(keep, plane.shape) / 255
    expected = plane * kept + stretched(colour, plane.shape) * (1 - kept)
    paint([plane], [colour], keep)
    assert np.abs(plane - expected).max() < 4
    assert np.array_equal(padded[:, columns:], before[:, columns:])


def test_the_ends_of_keep_are_exact():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    plane = ramp.copy()
    paint([plane], [255 - ramp], np.full((3, 3), 255, np.uint8))
    assert np.array_equal(plane, ramp)
    paint([plane], [255 - ramp], np.zeros((3, 3), np.uint8))
    assert np.array_equal(plane, 255 - ramp)


@pytest.mark.parametrize("plane", [np.zeros((4, 4), np.uint16), np.zeros((4, 8), np.uint8)[:, ::2]])
def test_a_plane_the_kernel_cannot_walk_is_refused(plane):
    layer = np.zeros((1, 1), np.uint8)
    with pytest.raises(ValueError, match="contiguous"):
        paint([plane], [layer], layer)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", [BT601, BT709, BT2020])
def test_layers_take_the_pictures_matrix_and_range(matrix, full_range):
    rgb = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    colour = Colour(matrix, full_range)
    assert np.abs(np.dstack(to_planes(rgb, colour)).astype(int) - colour.yuv(rgb)).max() <= 1
