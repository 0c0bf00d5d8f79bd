"""What an encode lost inside and outside a region: in decibels, and as a picture."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from salstream.media.picture import Picture

_EXACT_DB = 100.0  # stands for no error at all
_OUTLINE = (255, 214, 0)


class RegionError:
    """Luma PSNR inside and outside a region, from the squared error of all frames together."""

    def __init__(self) -> None:
        self._squares, self._pixels = np.zeros(2), np.zeros(2)  # inside, outside

    def add(self, reference: Picture, picture: Picture, region: np.ndarray) -> None:
        """`region` is (height, width) bool."""
        planes, mask = (reference.planes[0], picture.planes[0]), region.view(np.uint8)
        peak = (1 << reference.depth_bits) - 1
        inside = cv2.norm(*planes, cv2.NORM_L2SQR, mask)
        self._squares += np.array([inside, cv2.norm(*planes, cv2.NORM_L2SQR) - inside]) / peak**2
        self._pixels += (count := cv2.countNonZero(mask)), mask.size - count

    def _psnr_db(self, part: int) -> float | None:
        if not self._pixels[part]:
            return None
        return -10 * math.log10(
            max(self._squares[part] / self._pixels[part], 10 ** (-_EXACT_DB / 10))
        )

    @property
    def inside_db(self) -> float | None:
        return self._psnr_db(0)

    @property
    def outside_db(self) -> float | None:
        return self._psnr_db(1)

    @property
    def region_share(self) -> float:
        return float(self._pixels[0] / self._pixels.sum())


def side_by_side(
    images: Sequence[np.ndarray], labels: Sequence[str], region: np.ndarray
) -> np.ndarray:
    """RGB images of one size, pixel for pixel, under their labels. The first shows `region`."""
    height, width = images[0].shape[:2]
    scale = width / max(640, min(width, 1280))
    bar, line = max(1, round(36 * scale)), max(1, round(scale))
    panels = [cv2.copyMakeBorder(image, bar, 0, 0, 0, cv2.BORDER_CONSTANT) for image in images]
    mask = cv2.resize(region.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(0, bar))
    cv2.drawContours(panels[0], outlines, -1, _OUTLINE, line)
    for panel, label in zip(panels, labels, strict=True):
        corner, font = (bar // 4, bar * 7 // 10), cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(panel, label, corner, font, 0.7 * scale, (255, 255, 255), line, cv2.LINE_AA)
    return np.hstack(panels)
