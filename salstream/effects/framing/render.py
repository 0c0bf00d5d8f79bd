"""What windows show, in the picture's own planes, depth and colour."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from salstream.effects.framing.window import Size, Window, panes
from salstream.media.picture import Picture
from salstream.media.planes import Plane

_WHOLE = 1 / 128  # a shift of less than this many pixels is none
_SURROUND_CELLS = 48  # along the long side
_SURROUND_SIGMA = 1.5  # cells


def render_window(picture: Picture, window: Window, size: Size) -> Picture:
    """`window`, which may lie between pixels, stretched to a new picture of `size`.

    `picture` is `frame.picture()` or any drawn view of the frame's size, and is not changed. The
    window is in square pixels as a player shows them. A window of `size` on even pixels is copied
    exactly.
    """
    out = _blank(picture, size)
    _fill(out, (0, 0, *size), picture, window)
    return out


def render(picture: Picture, windows: Sequence[Window], size: Size) -> Picture:
    """One window, or two in panes. One of another shape than its pane gets a blurred surround."""
    out = _blank(picture, size)
    for window, pane in zip(windows, panes(size, len(windows)), strict=True):
        inner = _fitted(window, pane)
        if inner != pane:
            _fill(out, pane, picture, _covering(window, pane), blurred=True)
        _fill(out, inner, picture, window)
    return out


def _blank(picture: Picture, size: Size) -> Picture:
    alpha = None if picture.alpha is None else np.empty(size[::-1], picture.alpha.dtype)
    return replace(picture.blank(*size), alpha=alpha)


def _fitted(window: Window, pane: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    """The part of a pane that shows the window undistorted; all of it if rounding is to blame."""
    x, y, width, height = pane
    scale = min(width / window.width, height / window.height)
    gaps = width - window.width * scale, height - window.height * scale
    rounding = 2 * max(1, scale) / min(width, height)  # as a share of each side
    if gaps[0] <= rounding * width and gaps[1] <= rounding * height:
        return pane
    left, top = (
        min(round(gap / 4), (side - 1) // 4) * 2 for gap, side in zip(gaps, pane[2:], strict=True)
    )
    return x + left, y + top, width - 2 * left, height - 2 * top


def _covering(window: Window, pane: tuple[int, int, int, int]) -> Window:
    """The middle of the window, in the pane's shape."""
    scale = min(window.width / pane[2], window.height / pane[3])
    return Window.around(window.centre, (pane[2] * scale, pane[3] * scale))


def _fill(
    out: Picture,
    pane: tuple[int, int, int, int],
    picture: Picture,
    window: Window,
    blurred: bool = False,
) -> None:
    across = picture.size[0] / picture.display_size[0]
    stored = window._replace(x=window.x * across, width=window.width * across)
    top_level = (1 << picture.depth_bits) - 1
    layers = [
        (plane, target, step, top_level)
        for plane, target, step in zip(picture.planes, out.planes, picture.steps, strict=True)
    ]
    if picture.alpha is not None and out.alpha is not None:
        layers.append((picture.alpha, out.alpha, 1, np.iinfo(out.alpha.dtype).max))
    for plane, target, step, most in layers:
        x, y, width, height = pane
        part = target[y // step : -(-(y + height) // step), x // step : -(-(x + width) // step)]
        (_blur if blurred else _resample)(plane, Window(*(each / step for each in stored)), part)
        if most < np.iinfo(part.dtype).max:  # a cubic overshoots, and ten bits do not saturate
            np.minimum(part, most, out=part)


def _resample(plane: Plane, window: Window, out: Plane) -> None:
    """Shift by the fraction of a pixel first, then scale, which is far quicker than a warp."""
    width, height = (max(1, math.ceil(side - 0.5 + _WHOLE)) for side in window.size)
    shifted = _shifted(plane, window.x, window.y, width, height)
    if shifted.shape == out.shape:
        out[...] = shifted
        return
    how = cv2.INTER_AREA if width > 1.5 * out.shape[1] else cv2.INTER_CUBIC
    out[...] = cv2.resize(shifted, out.shape[::-1], interpolation=how)


def _shifted(plane: Plane, x: float, y: float, width: int, height: int) -> Plane:
    (left, across), (top, down) = _taps(x), _taps(y)
    right, bottom = left + width + len(across) - 1, top + height + len(down) - 1
    rows, columns = plane.shape
    part = plane[max(top, 0) : bottom, max(left, 0) : right]
    beyond = [max(0, each) for each in (-top, bottom - rows, -left, right - columns)]
    if any(beyond):
        part = cv2.copyMakeBorder(part, *beyond, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    if len(across) > 1 or len(down) > 1:
        part = cv2.filter2D(part, -1, np.outer(down, across), anchor=(0, 0))
    return part[:height, :width]


def _taps(position: float) -> tuple[int, np.ndarray]:
    """The first pixel and the weights of a Catmull-Rom cubic.

    Linear weights would blur by an amount that changes with the fraction, so a pan would shimmer.
    """
    if abs(position - round(position)) < _WHOLE:
        return round(position), np.ones(1, np.float32)
    t = position % 1
    s = 1 - t
    weights = (
        -t * s * s / 2,
        1 + t * t * (1.5 * t - 2.5),
        1 + s * s * (1.5 * s - 2.5),
        -s * t * t / 2,
    )
    return math.floor(position) - 1, np.array(weights, np.float32)


def _blur(plane: Plane, window: Window, out: Plane) -> None:
    x, y, width, height = window
    part = plane[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]
    columns, rows = (
        max(1, round(side * _SURROUND_CELLS / max(out.shape))) for side in out.shape[::-1]
    )
    # Sixteen samples a cell are enough under this much blur, and a whole ratio averages quickly.
    small = cv2.resize(
        cv2.resize(part, (4 * columns, 4 * rows)), (columns, rows), interpolation=cv2.INTER_AREA
    )
    out[...] = cv2.resize(cv2.GaussianBlur(small, (0, 0), _SURROUND_SIGMA), out.shape[::-1])
