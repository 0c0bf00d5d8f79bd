"""The steps of a compressing pass: find the subject, then ready each picture for its encoder."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from salstream.effects.bits.background import Background, Blocks
from salstream.effects.bits.offsets import offsets_qp
from salstream.effects.bits.smoothing import smoothed
from salstream.media.frame import Frame
from salstream.media.picture import Picture
from salstream.media.writing.regions import RegionFrame
from salstream.pipeline.analysis import SalientFrame
from salstream.pipeline.compression.task import Task
from salstream.pipeline.timings import Meter
from salstream.settings.compression import Method


class Treated(NamedTuple):
    picture: Picture
    background: Blocks | None = None  # if the encoder is to have offsets


class Treatment:
    """Applies a method to the frames of one pass. `prepare` gives a picture the encoder's form."""

    def __init__(
        self,
        method: Method,
        strength: float,
        meter: Meter,
        prepare: Callable[[Picture], Picture] = lambda picture: picture,
    ) -> None:
        self._method, self._strength, self._meter, self._prepare = method, strength, meter, prepare
        self._background: Background | None = None
        self._carrier = RegionFrame()
        self.saw_background = False

    def steps(self, task: Task) -> list[Callable[[Any], Any]]:
        """For the frame loop, from `Frame` to `Treated`. At strength 0 nothing is detected."""
        if not self._strength:
            return [lambda frame: Treated(self._picture(frame))]
        return [task.analyser(self._meter), self._salient]

    def _picture(self, frame: Frame) -> Picture:
        with self._meter.stage("prepare picture"):
            return self._prepare(frame.picture())

    def _salient(self, each: SalientFrame) -> Treated:
        return self.treat(each.frame, each.saliency.small, each.saliency.cut)

    def treat(self, frame: Frame, saliency: np.ndarray, cut: bool = False) -> Treated:
        """`saliency` is a float32 map of any size."""
        picture = self._picture(frame)
        with self._meter.stage(self._method):
            self._background = self._background or Background(picture.size)
            blocks = self._background.update(saliency, frame.time, cut)
            self.saw_background |= bool(blocks.any())
            if self._method == "roi":
                return Treated(picture, blocks)
            return Treated(smoothed(picture, blocks, self._background.block, self._strength))

    def for_encoder(self, treated: Treated) -> Picture:
        """The picture to write at once, on the writer's thread."""
        if treated.background is None:
            return treated.picture
        assert self._background
        offsets = offsets_qp(treated.background, self._strength)
        return self._carrier.carry(treated.picture, offsets, self._background.block)

    @property
    def notes(self) -> list[str]:
        if self._strength and not self.saw_background:
            return ["no subject stood out from a background, so the picture was treated evenly"]
        return []
