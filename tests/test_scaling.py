import cv2
import numpy as np
import pytest

from salstream.scaling import shrink_quickly


@pytest.mark.parametrize("shape", [(40, 64), (53, 96, 3), (200, 130, 4), (41, 700)])
def test_quick_shrinking_averages_boxes_in_any_memory_layout(shape):
    padded = np.random.default_rng(0).integers(
        0, 256, (shape[0], shape[1] + 5, *shape[2:]), np.uint8
    )
    span = round(shape[1] / 32)
    weights = np.ones(span) if span % 2 else np.convolve(np.ones(span), [0.5, 0.5])
    for image in padded[:, 2:-3], padded[::-1, 5:], padded[:, :4:-1]:
        rows = (
            image[(2 * np.arange(80) + 1) * shape[0] // 160].reshape(20, 4, *shape[1:]).mean(axis=1)
        )
        pooled = cv2.filter2D(rows, -1, weights[None] / span, borderType=cv2.BORDER_REPLICATE)
        np.testing.assert_allclose(
            shrink_quickly(image, (32, 20)), cv2.resize(pooled, (32, 20)), atol=1.3
        )
