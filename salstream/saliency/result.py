"""What the detector returns for one frame."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from salstream.errors import InputError
from salstream.saliency.arrays import checked_image
from salstream.saliency.matte import matte
from salstream.saliency.shot import Analysis
from salstream.scaling import Box, Size, resize, scale_box, size_of

_SPECK = 0.1  # a blob smaller than this share of the largest does not widen the box


@dataclass(frozen=True, eq=False, repr=False)
class Saliency:
    """One frame's map. Everything large is computed on first use, and stays valid for good.

    `size` is the frame's (width, height), `cut` says that it starts a new shot, and `timings` gives
    each stage's milliseconds.
    """

    size: Size
    cut: bool
    timings: dict[str, float]
    analysis: Analysis
    _small_size: Size
    _small_content: Box

    def __repr__(self) -> str:
        return f"Saliency(size={self.size}, box={self.box}, cut={self.cut})"

    @cached_property
    def map(self) -> np.ndarray:
        """(H, W) float32 in [0, 1]. All zero when there is no subject."""
        full = resize(self.small, self.size)
        if full is self.small:
            return full.copy()
        # Averaging can overshoot by a rounding error; interpolation cannot.
        return full if full.size > 4 * self.small.size else np.minimum(full, 1, out=full)

    @cached_property
    def small(self) -> np.ndarray:
        """The same map at the analysed size, about 320 pixels wide. Read-only."""
        small = self._in_frame(self.analysis.final).view()
        small.flags.writeable = False
        return small

    def resized(self, width: int, height: int) -> np.ndarray:
        """The map as uint8, 0 to 255, at any size."""
        return resize(cv2.convertScaleAbs(self.small, alpha=255), (width, height))

    def matte(self, luma: np.ndarray) -> np.ndarray:
        """The map as a uint8 alpha plane whose edges follow the frame's (H, W) uint8 `luma`."""
        if checked_image(luma).ndim != 2:
            raise InputError(f"the luma plane must have shape (H, W), not {luma.shape}")
        return matte(self.small, luma.reshape(luma.shape[:2]))

    @cached_property
    def box(self) -> Box | None:
        """The subject's (x, y, width, height), or None. Several subjects share one box."""
        _, _, blobs, _ = cv2.connectedComponentsWithStats((self.small >= 0.5).view(np.uint8))
        if len(blobs) == 1:
            return None
        areas = blobs[1:, cv2.CC_STAT_AREA]
        x, y, width, height = blobs[1:][areas >= _SPECK * areas.max(), :4].T
        left, top = int(x.min()), int(y.min())
        box = left, top, int((x + width).max()) - left, int((y + height).max()) - top
        return scale_box(box, self._small_size, self.size)

    @property
    def content(self) -> Box:
        """The (x, y, width, height) of the picture inside any black bars."""
        return scale_box(self._small_content, self._small_size, self.size)

    @property
    def reused(self) -> float | None:
        """The share of regions whose GWB state was carried over; None without refinement."""
        return self.analysis.reused

    @cached_property
    def labels(self) -> np.ndarray:
        """Superpixel numbers at the analysed size, as int32. Black bars are -1."""
        return self._in_frame(self.analysis.regions.labels.astype(np.int32), -1)

    @cached_property
    def stages(self) -> dict[str, np.ndarray]:
        """Maps at the analysed size, before steadying: `seeds`, `bip` and, if it ran, `gwb`.

        In `seeds`, foreground is 1, background 0 and undecided 0.5.
        """
        analysis = self.analysis
        trimap = np.where(analysis.seeds.background, 0, 0.5 + 0.5 * analysis.seeds.foreground)
        maps = {"seeds": analysis.regions.paint(trimap), "bip": analysis.bip, "gwb": analysis.gwb}
        return {name: self._in_frame(m) for name, m in maps.items() if m is not None}

    def _in_frame(self, image: np.ndarray, bars: int = 0) -> np.ndarray:
        """Put a map of the content back between the bars."""
        x, y, width, height = self._small_content
        if (width, height) == self._small_size == size_of(image):
            return image
        out = np.full(self._small_size[::-1], bars, image.dtype)
        how = cv2.INTER_LINEAR if image.dtype == np.float32 else cv2.INTER_NEAREST
        out[y : y + height, x : x + width] = cv2.resize(image, (width, height), interpolation=how)
        return out
