"""A crop as data: shots, their windows and their keyframes. Rendering needs nothing else."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from os import PathLike
from typing import NamedTuple

import numpy as np

from salstream.effects.framing.keyframes import Curve
from salstream.effects.framing.window import Size, Window
from salstream.errors import InputError
from salstream.settings.encoding import Span
from salstream.settings.framing import MAX_SIDE

ROUNDING_S = 0.00051  # times are kept to the millisecond
_LAST_FRAME_S = 0.25  # a keyframe this near the end of its shot is at the end
_ROUNDING_PIXELS = 0.011


class Keyframe(NamedTuple):
    """A window's top-left corner at a time, counted from the beginning of the video."""

    time_s: float
    x: float
    y: float


@dataclass(frozen=True)
class WindowPath:
    width: float
    height: float
    keyframes: tuple[Keyframe, ...]


@dataclass(frozen=True)
class Shot:
    """It lasts until the next begins. Two windows share the output; `kept` and `doubt` inform."""

    start_s: float
    windows: tuple[WindowPath, ...]
    kept: float | None = None  # the share of the saliency that is shown
    doubt: str | None = None  # why a person should look at it


@dataclass(frozen=True)
class CropPlan:
    """Where the window is at every time, in square pixels of the input as a player shows it.

    It is checked when made, so `dataclasses.replace` is a safe way to edit one.
    """

    input_size: Size
    output_size: Size
    shots: tuple[Shot, ...]
    end_s: float
    fingerprint: str | None = None  # of the input's bytes; None fits any input of that size
    part: Span = field(default_factory=Span)  # of the input: what was analysed, and is rendered

    def __post_init__(self) -> None:
        for problem in self._problems():
            raise InputError(problem)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> CropPlan:
        from salstream.effects.framing.plan_file import load

        return load(path)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        from salstream.effects.framing.plan_file import to_text
        from salstream.media.writing.atomic import PendingFile

        with PendingFile(path, overwrite) as temporary:
            temporary.write_text(to_text(self), encoding="utf-8")

    @property
    def kept(self) -> float | None:
        """The share of the saliency that is shown, over the shots that have any."""
        known = [(shot.kept, end_s - shot.start_s) for shot, end_s in self.spans()]
        pairs = [(kept, max(length_s, 1e-3)) for kept, length_s in known if kept is not None]
        return sum(k * s for k, s in pairs) / sum(s for _, s in pairs) if pairs else None

    def spans(self) -> Iterator[tuple[Shot, float]]:
        """Each shot, with the time at which it ends."""
        ends_s = [shot.start_s for shot in self.shots[1:]]
        return zip(self.shots, [*ends_s, self.end_s], strict=True)

    def shot_index(self, time_s: float) -> int:
        begun = bisect_right(self.shots, time_s + ROUNDING_S, key=lambda shot: shot.start_s)
        return max(begun - 1, 0)

    def windows_at(self, time_s: float) -> list[Window]:
        """The window of the frame shown at `time_s`, or the two of a split shot."""
        index = self.shot_index(time_s)
        return [
            Window._make([*curve(np.array([time_s]))[0].tolist(), path.width, path.height])
            for path, curve in zip(self.shots[index].windows, self._curves[index], strict=True)
        ]

    @cached_property
    def _curves(self) -> list[list[Curve]]:
        def curve(path: WindowPath, start_s: float, end_s: float) -> Curve:
            table = np.array(path.keyframes, float)
            ends = table[0, 0] <= start_s + ROUNDING_S, table[-1, 0] >= end_s - _LAST_FRAME_S
            return Curve(table[:, 0], table[:, 1:], ends)

        return [
            [curve(path, shot.start_s, end_s) for path in shot.windows]
            for shot, end_s in self.spans()
        ]

    def _problems(self) -> Iterator[str]:
        if not all(1 <= side <= max(MAX_SIDE, *self.input_size) for side in self.output_size):
            yield f"output: width and height must be from 1 to {MAX_SIDE}"
        if not self.shots:
            yield "shots: there must be at least one"
        for number, (earlier, shot) in enumerate(pairwise(self.shots), 2):
            if not shot.start_s > earlier.start_s:
                yield (
                    f"shot {number}: start ({shot.start_s:g}) must come after that of "
                    f"shot {number - 1} ({earlier.start_s:g})"
                )
        for number, (shot, end_s) in enumerate(self.spans(), 1):
            if not 0 <= shot.start_s <= end_s < math.inf:
                yield f"shot {number}: start ({shot.start_s:g}) must be from 0 to end ({end_s:g})"
            if len(shot.windows) not in (1, 2):
                yield f"shot {number}: windows must hold one window, or two for a split"
            if len(shot.windows) == 2 and max(self.output_size) < 4:
                yield f"shot {number}: the output is too small for two windows"
            for count, path in enumerate(shot.windows, 1):
                where = f"shot {number}" + (f", window {count}" if len(shot.windows) > 1 else "")
                yield from self._path_problems(path, where, shot.start_s, end_s)

    def _path_problems(
        self, path: WindowPath, where: str, start_s: float, end_s: float
    ) -> Iterator[str]:
        sides = {"width": path.width, "height": path.height}
        for (name, side), most in zip(sides.items(), self.input_size, strict=True):
            if not 1 <= side <= most:
                yield f"{where}: {name} is {side:g}, but must be from 1 to {most}"
        if not path.keyframes:
            yield f"{where}: keyframes must hold at least one"
        play = np.subtract(self.input_size, (path.width, path.height)).tolist()
        last_s = -math.inf
        for number, (time_s, *corner) in enumerate(path.keyframes, 1):
            here = f"{where}, keyframe {number}"
            if not last_s < time_s < math.inf:
                yield f"{here}: time ({time_s:g}) must come after the one before ({last_s:g})"
            last_s = time_s
            for name, value, most in zip("xy", corner, play, strict=True):
                if not 0 <= value <= most + _ROUNDING_PIXELS:
                    yield f"{here}: {name} is {value:g}, but must be from 0 to {most:g}"
        # Moving a cut may strand a keyframe, which is harmless. A whole move outside the shot
        # was most likely timed from the shot's start.
        first_s = path.keyframes[0][0]
        if len(path.keyframes) > 1 and (last_s <= start_s or first_s >= end_s):
            yield (
                f"{where}: every keyframe's time is outside the shot ({start_s:g} to {end_s:g}): "
                "count from the beginning of the video"
            )
