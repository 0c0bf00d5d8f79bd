"""From a frame and its saliency to the picture that goes out."""

from dataclasses import replace

import numpy as np

from salstream.effects.blur import blurred_background
from salstream.effects.framing.follow import Follower
from salstream.effects.framing.render import render, render_window
from salstream.effects.framing.window import Size, Window
from salstream.effects.paint import paint, to_planes
from salstream.effects.views import draw
from salstream.media.picture import Picture
from salstream.pipeline.analysis import SalientFrame
from salstream.pipeline.live.detection import Seen
from salstream.settings.live import Following
from salstream.settings.views import View

_NOTHING = np.zeros((1, 1), np.uint8)
_KEY_GREEN = np.array([[[0, 177, 64]]], np.uint8)
_SUBJECT_FROM = 0.5


class Artist:
    """Every picture has the size of the first, which recordings and virtual cameras need."""

    def __init__(self, following: Following | None) -> None:
        self._follower = following and Follower(following.aspect, following.zoom)
        self._followed: tuple[Seen, Window] | None = None
        self._size: Size | None = None

    def draw(self, view: View, seen: Seen) -> Picture:
        """The same frame may be drawn again, in another view."""
        found = seen.found
        if view == "blur" and not (seen.may_unblur and found.saliency.small.max() >= _SUBJECT_FROM):
            picture = _all_blurred(found)
        else:
            picture = draw(view, found.frame, found.saliency, found.small_rgb).even()
        if self._follower:
            self._size = self._size or self._follower.output_size(found.frame.size)
            if self._followed is None or self._followed[0] is not seen:
                self._followed = seen, self._follower.update(found.saliency, found.time)
            if view != "stages":
                window = self._followed[1]
                if self._follower.output_size(found.frame.size) == self._size:
                    return render_window(picture, window, self._size)
                return render(picture, [window], self._size)
        self._size = self._size or picture.display_size
        if picture.display_size == self._size:
            return picture
        return render(picture, [Window(0, 0, *picture.display_size)], self._size)


def _all_blurred(found: SalientFrame) -> Picture:
    canvas = found.frame.canvas()
    rgb = blurred_background(found.small_rgb, np.zeros(found.small_rgb.shape[:2], np.float32))
    paint(canvas.planes, to_planes(rgb, canvas.colour), _NOTHING)
    return canvas


def over_green(picture: Picture) -> Picture:
    """For outputs that have no alpha: a green that any video mixer can key out."""
    if picture.alpha is None:
        return picture
    opaque = replace(picture.copy(), alpha=None)
    paint(opaque.planes, to_planes(_KEY_GREEN, opaque.colour), picture.alpha)
    return opaque
