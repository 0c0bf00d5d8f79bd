from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest

from salstream.effects.views import draw
from salstream.media.colour import BT601, BT709, FULL_RGB, Colour, convert
from salstream.media.frame import Frame
from salstream.saliency.detector import Detector
from salstream.settings.views import VIEWS
from tools import make_samples

SIZE = (320, 180)


@dataclass
class Planted:
    """A known map in place of a detector's."""

    small: np.ndarray

    def matte(self, luma):
        return cv2.convertScaleAbs(cv2.resize(self.small, luma.shape[::-1]), alpha=255)


def video_frame(rgb, colour=None):
    colour = colour or Colour()
    frame = Frame.from_array(rgb)
    return replace(frame, av=convert(frame.av, FULL_RGB, "yuv420p", colour), colour=colour)


def drawn(view, rgb, mask, colour=None):
    saliency = Planted(mask.astype(np.float32))
    return draw(view, video_frame(rgb, colour), saliency, rgb).rgb().astype(int)


def zones(mask, margin=8):
    """Well inside the subject, and well outside it."""
    square = np.ones((2 * margin + 1,) * 2, np.uint8)
    return cv2.erode(mask.view(np.uint8), square) > 0, cv2.dilate(mask.view(np.uint8), square) == 0


def detail(rgb):
    return np.abs(cv2.Laplacian(rgb[..., 1].astype(np.float32), -1))


@pytest.fixture(scope="module")
def scene():
    rgb, mask = make_samples.still(SIZE)
    return video_frame(rgb).rgb, mask


def test_heatmap_is_warm_on_the_subject_and_cool_elsewhere(scene):
    _, mask = scene
    out = drawn("heatmap", np.full((*mask.shape, 3), 128, np.uint8), mask)
    inside, outside = zones(mask)
    warmth = out[..., 0] - out[..., 2]
    assert warmth[inside].min() > 80
    assert warmth[outside].max() < 0


@pytest.mark.parametrize("colour", [Colour(BT601), Colour(BT601, True), Colour(BT709, True)])
@pytest.mark.parametrize("view", ["heatmap", "spotlight", "blur"])
def test_a_view_looks_the_same_in_every_matrix_and_range(scene, view, colour):
    assert np.abs(drawn(view, *scene, colour) - drawn(view, *scene)).mean() < 1.5


def test_spotlight_dims_only_the_background(scene):
    rgb, mask = scene
    out, (inside, outside) = drawn("spotlight", rgb, mask), zones(mask)
    assert np.abs(out - rgb)[inside].mean() < 1.5
    assert out[outside].mean() < 0.3 * rgb[outside].mean()


def test_outline_marks_only_the_edge(scene):
    _, mask = scene
    out = drawn("outline", np.zeros((*mask.shape, 3), np.uint8), mask)
    line = (out.max(axis=2) > 60).view(np.uint8)
    assert not line[np.logical_or(*zones(mask, 4))].any()
    assert cv2.connectedComponents(1 - line, connectivity=4)[0] == 3  # it is closed


def test_blur_keeps_the_subject_and_spreads_none_of_it(scene):
    _, mask = scene
    noise = np.random.default_rng(0).integers(0, 120, mask.shape, np.uint8)
    rgb = np.where(mask[..., None], (255, 0, 0), np.dstack([noise] * 3)).astype(np.uint8)
    out, (inside, outside) = drawn("blur", rgb, mask), zones(mask, 4)
    assert np.abs(out - rgb)[inside].mean() < 2
    assert detail(out)[outside].mean() < 0.02 * detail(rgb)[outside].mean()
    assert (out[..., 0] - out[..., 1])[outside].max() < 8


def test_blur_hides_everything_without_a_subject(scene):
    rgb, _ = scene
    nothing = Detector(seeds="boundary").process(np.zeros_like(rgb))
    out = draw("blur", video_frame(rgb), nothing, rgb).rgb()
    assert detail(rgb).max() > 100
    assert detail(out).max() < 15


def test_stages_shows_the_frame_and_each_map(scene):
    rgb, _ = scene
    saliency = Detector(seeds="boundary", refine=True).process(rgb)
    out = draw("stages", video_frame(rgb), saliency, rgb).rgb()
    expected = [rgb[..., 1], *(saliency.stages[name] for name in ("seeds", "bip", "gwb"))]
    panels = [panel for row in np.vsplit(out[..., 1], 2) for panel in np.hsplit(row, 2)]
    for panel, source in zip(panels, expected, strict=True):
        source = cv2.resize(source, panel.shape[::-1])
        below_caption = panel[25:].ravel(), source[25:].ravel()
        assert np.corrcoef(*below_caption)[0, 1] > 0.85


def test_superpixels_draws_the_borders(scene):
    rgb, _ = scene
    saliency = Detector(seeds="boundary").process(rgb)
    out = draw("superpixels", video_frame(np.zeros_like(rgb)), saliency, rgb)
    labels = cv2.resize(saliency.labels.astype(np.float32), SIZE, interpolation=cv2.INTER_NEAREST)
    within = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((5, 5))) == 0
    border = np.diff(labels, axis=1, append=labels[:, -1:]) != 0
    assert out.planes[0][within].mean() < 17
    assert out.planes[0][border].mean() > 25


@pytest.mark.parametrize("still", [False, True])
@pytest.mark.parametrize("size", [(2, 2), (4, 6), (161, 121), (600, 8)])
def test_every_view_takes_any_size_and_leaves_the_frame_alone(size, still):
    rgb = cv2.resize(make_samples.still(SIZE)[0], size)
    frame = replace(Frame.from_array(rgb.copy()), still=still)
    detector = Detector(seeds="boundary")
    small = frame.small_rgb(*detector.analysis_size(*size))
    saliency = detector.process(small, size=size)
    for view in VIEWS:
        lost = np.subtract(size, draw(view, frame, saliency, small).size)
        assert set(lost) <= ({0} if still or view == "map" else {0, 1})
    assert np.array_equal(frame.rgb, rgb)


@pytest.mark.parametrize("view", ["heatmap", "spotlight", "outline"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_an_overlay_shows_where_the_picture_is_transparent(scene, view, dtype):
    rgb, mask = scene
    alpha = np.broadcast_to(np.linspace(-200, 400, SIZE[0]).clip(0, 255), mask.shape)
    rgba = np.dstack([rgb, alpha]).astype(dtype) * dtype(np.iinfo(dtype).max // 255)
    frame, saliency = replace(Frame.from_array(rgba), still=True), Planted(mask.astype(np.float32))
    for grey in (0, 255):
        flat = replace(Frame.from_array(frame.picture().flattened(grey).rgb()), still=True)
        expected = draw(view, flat, saliency, rgb).rgb().astype(int)
        assert np.abs(draw(view, frame, saliency, rgb).flattened(grey).rgb() - expected).max() <= 5


def test_blur_hides_shapes_that_are_only_in_the_alpha():
    rgba = np.zeros((*SIZE[::-1], 4), np.uint8)
    rgba[:, ::8, 3] = 255
    frame, nothing = Frame.from_array(rgba), Planted(np.zeros(SIZE[::-1], np.float32))
    out = draw("blur", frame, nothing, frame.small_rgb(*SIZE)).flattened(255)
    assert detail(out.rgb()).max() < 5
