from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from salstream.effects.framing.render import render, render_window
from salstream.effects.framing.window import Window
from salstream.media.frame import Frame

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def ramp():
    """Grey whose level tells the place: 200 a column and 50 a row."""
    rows, columns = np.mgrid[:90, :160]
    return Frame.from_array((200 * columns + 50 * rows).astype(np.uint16)).picture()


def test_a_window_on_even_pixels_is_an_exact_copy():
    picture = Frame.from_array(NOISE).canvas()
    out = render_window(picture, Window(10, 4, 20, 40), (20, 40))
    for plane, wanted in zip(out.planes, picture.cropped(10, 4, 20, 40).planes, strict=True):
        assert np.array_equal(plane, wanted)


@pytest.mark.parametrize("scale", [0.5, 1, 2])
@pytest.mark.parametrize(("x", "y"), [(30.25, 10), (30, 10.5), (31.9, 7.1)])
def test_a_window_between_pixels_shows_that_place(x, y, scale):
    out = render_window(ramp(), Window(x, y, 40, 60), (int(40 * scale), int(60 * scale)))
    assert out.planes[0].mean() == pytest.approx(200 * (x + 19.5) + 50 * (y + 29.5), abs=2)


def test_wide_pixels_become_square():
    out = render_window(replace(ramp(), pixel_aspect=Fraction(2)), Window(100, 0, 40, 90), (40, 90))
    assert out.pixel_aspect == 1
    assert out.planes[0].mean() == pytest.approx(200 * 59.5 + 50 * 44.5, abs=2)


def test_ten_bits_do_not_overflow_and_alpha_is_kept():
    picture = Frame.from_array(NOISE).canvas().converted("yuv420p10le")
    picture.planes[0][...] = np.where(NOISE[..., 0] > 100, 1023, 0)
    out = render_window(picture.with_alpha(NOISE[..., 1]), Window(0.5, 0, 20, 48), (20, 48))
    assert out.planes[0].max() == 1023
    assert out.alpha.mean() == pytest.approx(NOISE[:, :21, 1].mean(), abs=3)


def test_a_wide_window_is_padded_and_two_are_stacked():
    source = ramp().planes[0]
    padded = render(ramp(), [Window(20, 0, 40, 32)], (40, 80)).planes[0]
    assert np.array_equal(padded[24:56], source[:32, 20:60])
    assert source[0, 30] <= padded[:24].min() <= padded[:24].max() <= source[32, 50]
    split = render(ramp(), [Window(0, 0, 40, 40), Window(100, 20, 40, 40)], (40, 80)).planes[0]
    assert np.array_equal(split, np.vstack([source[:40, :40], source[20:60, 100:140]]))


def test_any_window_in_any_size_fills_the_whole_output():
    random = np.random.default_rng(1)
    picture = Frame.from_array(np.full((47, 63, 3), 90, np.uint8)).picture().converted("yuv420p")
    for _ in range(150):
        width, height = random.uniform(1, 63), random.uniform(1, 47)
        window = Window(
            random.uniform(0, 63 - width), random.uniform(0, 47 - height), width, height
        )
        size = tuple(random.integers(4, 70, 2).tolist())
        out = render(picture, [window] * random.integers(1, 3), size)
        for plane, source in zip(out.planes, picture.planes, strict=True):
            assert np.abs(plane.astype(int) - source[0, 0]).max() <= 1
