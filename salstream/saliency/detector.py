"""The public face of the detector: one call for an image, an object for a video."""

from os import PathLike
from typing import Literal

import cv2
import numpy as np

from salstream.errors import UsageError
from salstream.saliency.arrays import checked_image, checked_map, to_rgb
from salstream.saliency.bars import Bars
from salstream.saliency.cuts import CutDetector
from salstream.saliency.recipe import Recipe
from salstream.saliency.result import Saliency
from salstream.saliency.shot import Shot
from salstream.saliency.stopwatch import Stopwatch
from salstream.scaling import Box, Size, resize, scale_box, shrink_quickly, size_of
from salstream.settings.detection import Detection, Seeds

type Channels = Literal["rgb", "bgr"]


class Detector:
    """Finds the subject in each frame of one video, carrying state from frame to frame.

    seeds: `learned` (a small network and motion), `motion` (the border and motion; no trained
        weights) or `boundary` (the border alone, as in the BIP paper).
    refine: follow BIP with GWB.
    reuse: False treats every frame on its own, without motion or steadying.
    model: an ONNX saliency network to use for learned seeds.
    similarity: a weights file from `salstream fit-similarity`, for GWB.
    channels: `bgr` for OpenCV's arrays.
    still: finer and several times slower settings, for single images.
    appearance_only: never let motion alone make something a learned seed.

    A detector serves one thread at a time; separate detectors are independent.
    """

    def __init__(
        self,
        *,
        seeds: Seeds = "learned",
        refine: bool = False,
        reuse: bool = True,
        model: str | PathLike[str] | None = None,
        similarity: str | PathLike[str] | None = None,
        channels: Channels = "rgb",
        still: bool = False,
        appearance_only: bool = False,
    ) -> None:
        if channels not in ("rgb", "bgr"):
            raise UsageError(f"channels must be rgb or bgr, not {channels!r}")
        self.settings = Detection(seeds, refine, reuse, model, similarity)
        self.recipe = Recipe.of(self.settings, still=still, appearance_only=appearance_only)
        self._bgr = channels == "bgr"
        self.reset()

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._bars, self._cuts = Bars(), CutDetector()
        self._shot: Shot | None = None
        self._size: Size | None = None
        self._content: Box | None = None

    def analysis_size(self, width: int, height: int) -> Size:
        """The size at which a frame is analysed."""
        return self.recipe.grid((width, height)).size

    def warm_up(self) -> None:
        """Compile or load the kernels now rather than on the first frames, and reset."""
        frame = np.random.default_rng(0).integers(64, 128, (90, 160, 3), np.uint8)
        frame[20:70, 60:100] = 230, 40, 40
        self.reset()
        for _ in range(2):
            self.process(frame).matte(frame[..., 0])
        self.reset()

    def process(
        self, image: np.ndarray, *, size: Size | None = None, prior: np.ndarray | None = None
    ) -> Saliency:
        """Analyse the next frame: uint8 RGB, RGBA or grey.

        size: the frame's real (width, height), if `image` is a scaled copy of it.
        prior: a map of any size from another detector. GWB then refines it in place of BIP's.
        """
        watch = Stopwatch()
        pixels = checked_image(image)
        prior = None if prior is None else checked_map(prior)
        size = size_of(pixels) if size is None else (int(size[0]), int(size[1]))
        if min(size) < 1:
            raise UsageError(f"size must be a positive (width, height), not {size}")
        small_size = self.analysis_size(*size)
        shrink = resize if self.recipe.still else shrink_quickly
        rgb = to_rgb(shrink(pixels, small_size), bgr=self._bgr)
        watch.lap("prepare")

        cut, content = self._place(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), size)
        if self._shot is None or cut or content != self._content or not self.settings.reuse:
            self._shot = self.recipe.new_shot(scale_box(content, small_size, size)[2:])
        self._content, (x, y, width, height) = content, content
        inside, grid_size = np.s_[y : y + height, x : x + width], self._shot.grid.size
        rgb = np.ascontiguousarray(shrink_quickly(rgb[inside], grid_size))
        if prior is not None:
            prior = np.ascontiguousarray(resize(resize(prior, small_size)[inside], grid_size))
        watch.lap("prepare")

        analysis = self._shot.analyse(rgb, prior, watch, refine=self.settings.refine)
        return Saliency(size, cut, watch.laps_ms, analysis, small_size, content)

    def _place(self, grey: np.ndarray, size: Size) -> tuple[bool, Box]:
        """Whether this frame starts a new shot, and where its picture lies between the bars."""
        resized = self._size not in (None, size)
        if resized:
            self.reset()
        self._size = size
        if not self.settings.reuse:
            self._bars = Bars()
        content = self._bars.content(grey)
        return self._cuts.is_cut(grey, content) or resized, content


def detect(
    image: np.ndarray,
    *,
    seeds: Seeds = "learned",
    refine: bool = False,
    model: str | PathLike[str] | None = None,
    similarity: str | PathLike[str] | None = None,
    channels: Channels = "rgb",
) -> np.ndarray:
    """The saliency map of one image, as (H, W) float32 in [0, 1]. Keywords are `Detector`'s."""
    detector = Detector(
        seeds=seeds,
        refine=refine,
        model=model,
        similarity=similarity,
        channels=channels,
        still=True,
    )
    return detector.process(image).map


def refine(
    image: np.ndarray,
    prior: np.ndarray,
    *,
    seeds: Seeds = "learned",
    model: str | PathLike[str] | None = None,
    similarity: str | PathLike[str] | None = None,
    channels: Channels = "rgb",
) -> np.ndarray:
    """GWB over any detector's map of `image`, as (H, W) float32 in [0, 1].

    `prior` may have any size, and be floats in [0, 1], uint8, uint16 or a mask. Where it is too
    hazy to say where the object is, our own map (from `seeds`) picks GWB's initial regions.
    """
    detector = Detector(
        seeds=seeds, model=model, similarity=similarity, channels=channels, still=True
    )
    return detector.process(image, prior=checked_map(prior)).map
