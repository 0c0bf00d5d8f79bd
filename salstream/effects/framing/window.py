"""Rectangles, in square pixels of the frame as a player shows it."""

from typing import NamedTuple

import numpy as np

type Size = tuple[int, int]


class Window(NamedTuple):
    """`x` and `y` are the top-left corner."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre: np.ndarray, size: tuple[float, float]) -> Window:
        return cls(float(centre[0] - size[0] / 2), float(centre[1] - size[1] / 2), *size)

    @property
    def size(self) -> tuple[float, float]:
        return self.width, self.height

    @property
    def centre(self) -> np.ndarray:
        return np.array([self.x + self.width / 2, self.y + self.height / 2])

    def centres_for(self, size: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest centre that keep a window of `size` inside this one."""
        play = np.maximum(np.subtract(self.size, size), 0) / 2
        return self.centre - play, self.centre + play


def largest_size(room: tuple[float, float], ratio: float, zoom: float = 1, step: int = 2) -> Size:
    """The largest window of shape `ratio` in `room`, over `zoom`, in multiples of `step`.

    A side is never less than `step`, even where the room is.
    """
    height = min(room[1], room[0] / ratio) / zoom
    sides = zip((height * ratio, height), room, strict=True)
    width, height = (max(1, min(round(side / step), int(most // step))) for side, most in sides)
    return width * step, height * step


def panes(output: Size, count: int) -> list[tuple[int, int, int, int]]:
    """The x, y, width and height that each of one or two windows fills in the output.

    Two are stacked, unless the output is wider than tall. They meet on an even pixel.
    """
    width, height = output
    if count == 1:
        return [(0, 0, width, height)]
    if width > height:
        half = width // 4 * 2
        return [(0, 0, half, height), (half, 0, width - half, height)]
    half = height // 4 * 2
    return [(0, 0, width, half), (0, half, width, height - half)]
