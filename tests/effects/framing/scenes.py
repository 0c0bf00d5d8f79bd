"""Drawn maps whose subjects are known exactly."""

from types import SimpleNamespace

import cv2
import numpy as np

FRAME = (640, 360)


def blobs(*boxes, frame=FRAME):
    """A half-size map of boxes given as (centre x, centre y, width, height) in the frame."""
    saliency = np.zeros(frame[::-1], np.float32)
    for x, y, width, height in boxes:
        left, top = round(x - width / 2), round(y - height / 2)
        saliency[max(0, top) : max(0, top + height), max(0, left) : max(0, left + width)] = 1
    return cv2.resize(saliency, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def result(*boxes, cut=False, content=(0, 0, *FRAME)):
    """As much of a `Saliency` as framing reads."""
    return SimpleNamespace(small=blobs(*boxes), size=FRAME, content=content, cut=cut)
