import cv2
import numpy as np
import pytest

from salstream.scaling import shrink_quickly


def plain(image, width, height):
    rows = image[(2 * np.arange(4 * height) + 1) * len(image) // (8 * height)].astype(np.float32)
    return cv2.resize(rows, (width, height), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("shape", [(40, 64), (53, 96, 3), (200, 130, 4), (41, 85, 3), (41, 2048)])
def test_quick_shrinking_averages_boxes_in_any_memory_layout(shape):
    padded = np.random.default_rng(0).integers(
        0, 256, (shape[0], shape[1] + 5, *shape[2:]), np.uint8
    )
    # Where boxes end inside a pixel, that end is rounded to a part of it.
    tolerance = 3 if shape[1] % 32 else 0.51
    for image in padded[:, 2:-3], padded[::-1, 5:], padded[:, :4:-1]:
        expected = plain(image, 32, 20)
        np.testing.assert_allclose(shrink_quickly(image, (32, 20)), expected, atol=tolerance)


@pytest.mark.parametrize("colour", [(255, 255, 255), (255, 0, 255), (0, 255, 1)])
def test_no_channel_overflows_into_the_next_at_any_width(colour):
    for width in [*range(14, 470), 1000, 5000]:
        image = np.full((4, width, 3), colour, np.uint8)
        assert (shrink_quickly(image, (7, 2)) == colour).all()
