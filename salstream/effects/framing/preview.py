"""The windows drawn on the whole frame."""

from collections.abc import Sequence

import cv2

from salstream.effects.framing.window import Window
from salstream.media.picture import Picture

_OUTLINE_RGB = 255, 235, 60
_OUTSIDE = 0.35  # of its brightness
_LINES_PER_SIDE = 200


def draw_windows(canvas: Picture, windows: Sequence[Window]) -> Picture:
    """Outline each window and dim the rest, in place. `canvas` is from `Frame.canvas`."""
    stored = float(1 / canvas.pixel_aspect)
    levels = canvas.colour.yuv([(0, 0, 0), _OUTLINE_RGB]).T.tolist()
    line = 2 * max(1, round(min(canvas.size) / _LINES_PER_SIDE / 2))
    for plane, step, (black, outline) in zip(canvas.planes, canvas.steps, levels, strict=True):
        parts = [
            plane[
                round(y / step) : round((y + height) / step),
                round(x * stored / step) : round((x + width) * stored / step),
            ]
            for x, y, width, height in windows
        ]
        insides = [part.copy() for part in parts]
        cv2.convertScaleAbs(plane, plane, _OUTSIDE, black * (1 - _OUTSIDE))
        for part, inside in zip(parts, insides, strict=True):
            part[...] = inside
        thick = line // step
        for part in parts:
            part[:thick] = part[-thick:] = part[:, :thick] = part[:, -thick:] = outline
    return canvas
