"""The `stages` view: the frame, its seeds, BIP's map and GWB's, in four panels."""

from dataclasses import replace

import cv2
import numpy as np

from salstream.effects.overlays import heat
from salstream.effects.paint import paint, to_planes
from salstream.media.picture import Picture
from salstream.saliency.result import Saliency

_PANELS = {"frame": (0, 0), "seeds": (0, 1), "BIP": (1, 0), "GWB": (1, 1)}
_OPAQUE = np.zeros((1, 1), np.uint8)


def draw_stages(canvas: Picture, saliency: Saliency) -> Picture:
    """Two rows of two panels, so the size and shape stay those of the frame."""
    source = canvas.flattened(128)
    if min(source.size) < 4:  # no room for four panels
        return source
    out = replace(source.blank(*source.size), pixel_aspect=source.pixel_aspect)
    for title, place in _PANELS.items():
        panels = [_panel(plane, *place) for plane in out.planes]
        stage = saliency.stages.get(title.lower())
        if title == "frame":
            for plane, panel in zip(source.planes, panels, strict=True):
                panel[...] = cv2.resize(plane, panel.shape[::-1])
        elif stage is None:
            paint(panels, to_planes(np.zeros((1, 1, 3), np.uint8), out.colour), _OPAQUE)
            title += " is off"
        else:
            paint(panels, to_planes(heat(stage), out.colour), _OPAQUE)
        _caption(panels[0], title, *out.colour.yuv([[0] * 3, [255] * 3])[:, 0].tolist())
    return out


def _panel(plane: np.ndarray, row: int, column: int) -> np.ndarray:
    rows, columns = plane.shape
    return plane[
        row * rows // 2 : (row + 1) * rows // 2, column * columns // 2 : (column + 1) * columns // 2
    ]


def _caption(luma: np.ndarray, text: str, black: int, white: int) -> None:
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(min(luma.shape) / 450, 0.4)
    weight = max(round(1.5 * scale), 1)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    margin = height // 2
    plate = luma[: height + 2 * margin, : width + 2 * margin]
    plate[...] = black
    cv2.putText(plate, text, (margin, margin + height - 1), font, scale, white, weight, cv2.LINE_AA)
