"""Black bars around the picture, which must not be taken for its border."""

import numpy as np

from salstream.scaling import Box, size_of

BLACK = 24  # the brightest grey of a bar: limited-range black, misread, is 16
_LIT_EDGE = 0.4  # share of the picture's first line that is lit: a subject on black has far less
_CAPTION = 0.15  # share of a known bar that may be lit, by subtitles or a logo


class Bars:
    """Bars are learnt from a frame with straight, lit edges, and kept through dark frames."""

    def __init__(self) -> None:
        self._margins = [(0, 0), (0, 0)]  # (top, bottom), (left, right)

    def content(self, grey: np.ndarray) -> Box:
        """The part of the frame inside its bars."""
        self._margins = [_margins(grey, self._margins[0]), _margins(grey.T, self._margins[1])]
        (top, bottom), (left, right) = self._margins
        width, height = size_of(grey)
        return left, top, width - left - right, height - top - bottom


def _margins(lines: np.ndarray, known: tuple[int, int]) -> tuple[int, int]:
    """The thickness of the bars before and after the rows of `lines`."""
    count = len(lines)
    if known == (0, 0) and (lines[0].max() > BLACK or lines[-1].max() > BLACK):
        return known
    lit = (lines > BLACK).sum(axis=1, dtype=np.uint16) / lines.shape[1]
    found = _plain_margins(lit)
    # The innermost line of a bar is partly picture.
    bars = lit[: max(known[0] - 1, 0)], lit[count - known[1] + 1 :]
    still_dark = all(bar.size and bar.mean() <= _CAPTION and bar.max() < 0.8 for bar in bars)
    return known if still_dark and sum(found) <= sum(known) + 4 else found


def _plain_margins(lit: np.ndarray) -> tuple[int, int]:
    """Bars of like thickness with straight, lit edges, from the lit share of each line."""
    picture = np.flatnonzero(lit > 0.01)
    if len(picture) < len(lit) // 5:
        return 0, 0
    before, after = int(picture[0]), len(lit) - 1 - int(picture[-1])
    straight = min(lit[before + 1], lit[-after - 2]) >= _LIT_EDGE
    even = min(before, after) >= max(1, max(before, after) // 2)
    return (before + 1, after + 1) if straight and even else (0, 0)
