"""Every view: a frame and its saliency in, a picture out."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from salstream.effects import overlays
from salstream.effects.blur import blurred_background
from salstream.effects.paint import paint, to_planes
from salstream.effects.stages import draw_stages
from salstream.media.frame import Frame
from salstream.media.picture import Picture
from salstream.saliency.result import Saliency
from salstream.scaling import resize, size_of
from salstream.settings.encoding import Content
from salstream.settings.views import View

_OVERLAYS = {
    "heatmap": overlays.heatmap,
    "spotlight": overlays.spotlight,
    "outline": overlays.outline,
    "superpixels": overlays.superpixels,
}


def content_of(view: View) -> Content:
    """What a writer must be able to hold for `view`."""
    return view if view in ("map", "cutout") else "picture"


def draw(view: View, frame: Frame, saliency: Saliency, small_rgb: np.ndarray) -> Picture:
    """A new picture. Views keep no state, so each frame may have another.

    `small_rgb` is the copy of the frame that was analysed.
    """
    _keep_buffers(frame.size)
    if view == "map":
        return frame.with_pixels(overlays.levels(saliency.map))
    if view == "cutout":
        return _cutout(frame, saliency)
    canvas = frame.canvas()
    if view == "stages":
        return draw_stages(canvas, saliency)
    if view == "blur":
        rgb, keep = blurred_background(small_rgb, saliency.small), saliency.matte(canvas.planes[0])
    else:
        rgb, keep = _OVERLAYS[view](saliency)
    if canvas.alpha is not None:
        alpha, keep = _over(canvas.alpha, keep)
        canvas = replace(canvas, alpha=alpha)
    paint(canvas.planes, to_planes(rgb, canvas.colour), keep)
    return canvas


@cache
def _keep_buffers(size: tuple[int, int]) -> None:
    """Having freed a block under 32 MB, glibc keeps twice as much for reuse: see mallopt(3).

    Otherwise a view's buffers can be given back and faulted in at every frame, at twice the cost.
    """
    np.empty(min(3 * size[0] * size[1], 30 << 20), np.uint8)


def _over(alpha: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The alpha of a layer laid over a see-through picture, and the picture's share of the colour.

    The result then looks the same on any background as a view of the picture on that background.
    """
    keep = cv2.resize(keep, alpha.shape[::-1])
    showing = cv2.multiply(alpha, keep, scale=1 / np.iinfo(alpha.dtype).max, dtype=cv2.CV_8U)
    cover = cv2.bitwise_not(keep)
    both = cv2.add(showing, cover)
    return both, cv2.bitwise_not(cv2.divide(cover, both, scale=255))


def _cutout(frame: Frame, saliency: Saliency) -> Picture:
    canvas = frame.canvas()
    matte = saliency.matte(canvas.planes[0])
    picture = frame.picture().copy() if frame.still else canvas  # a still keeps its exact pixels
    # What is cut away is erased, or any program that ignores alpha would show it again.
    grey = 1 << picture.depth_bits - 1
    for plane in picture.planes:
        gone = resize(matte, size_of(plane)) == 0
        cv2.copyTo(np.full_like(plane, grey), gone.view(np.uint8), plane)
    return picture.with_alpha(matte)
