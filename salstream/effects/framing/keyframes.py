"""The curve through a few keyframes, and the few keyframes that give a path."""

import numpy as np


class Curve:
    """A monotone cubic (Fritsch and Butland, 1984) through (n, 2) `places` at rising times.

    It never overshoots, rests exactly between equal places, and eases out of a rest and into one.
    Outside its times it rests. An end in `moving_ends` is one where the shot itself begins or
    ends, and there the curve keeps its speed.
    """

    def __init__(
        self, times_s: np.ndarray, places: np.ndarray, moving_ends: tuple[bool, bool] = (True, True)
    ) -> None:
        self._times_s, self._places = times_s, places
        self._speeds = np.zeros_like(places, float)
        if len(times_s) > 1:
            gaps_s = np.diff(times_s)[:, None]
            slopes = np.diff(places, axis=0) / gaps_s
            before, after = slopes[:-1], slopes[1:]
            first, second = 2 * gaps_s[1:] + gaps_s[:-1], gaps_s[1:] + 2 * gaps_s[:-1]
            np.divide(
                (first + second) * before * after,
                first * after + second * before,
                out=self._speeds[1:-1],
                where=before * after > 0,
            )
            self._speeds[[0, -1]] = slopes[[0, -1]] * np.array(moving_ends)[:, None]

    def __call__(self, times_s: np.ndarray) -> np.ndarray:
        known_s, places, speeds = self._times_s, self._places, self._speeds
        if len(known_s) == 1:
            return np.repeat(places, len(times_s), axis=0)
        index = (known_s.searchsorted(times_s, "right") - 1).clip(0, len(known_s) - 2)
        gap_s = (known_s[index + 1] - known_s[index])[:, None]
        t = ((times_s - known_s[index])[:, None] / gap_s).clip(0, 1)
        eased = (places[index + 1] - places[index]) * t * t * (3 - 2 * t)
        carried = gap_s * t * (1 - t) * ((1 - t) * speeds[index] - t * speeds[index + 1])
        return places[index] + eased + carried


def pick_keyframes(times_s: np.ndarray, places: np.ndarray, tolerance: float) -> np.ndarray:
    """Indices of the ends, of every rest's ends, and of enough more to be within `tolerance`."""
    rests = np.diff(places, axis=0) == 0
    fixed = np.ones(len(times_s), bool)
    fixed[1:-1] = (rests[:-1] != rests[1:]).any(axis=1)
    keep = fixed.copy()

    def errors() -> np.ndarray:
        return np.abs(Curve(times_s[keep], places[keep])(times_s) - places).max(axis=1)

    while (error := errors()).max() > tolerance:
        worst = np.maximum.reduceat(error, np.flatnonzero(keep))[np.cumsum(keep) - 1]
        keep |= (error == worst) & (error > tolerance)
    for index in np.flatnonzero(keep & ~fixed):  # later ones may have made it needless
        keep[index] = False
        keep[index] = errors().max() > tolerance
    return np.flatnonzero(keep)
