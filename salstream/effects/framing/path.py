"""The window's place along one axis: still if that will do, or else as an operator would pan.

Places are in window lengths. A moving path minimises, over time,

    PULL/2 (x - aim)² + LOSS distance(x, [low, high]) + TRAVEL |speed| + FORCE/2 acceleration²

The absolute speed makes rests exact, as in Grundmann, Kwatra and Essa's L1 camera paths (CVPR
2011), and the squared acceleration eases in and out of them, ahead of the subject.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PULL = 1.0
LOSS = 2.0
TRAVEL = 0.1
FORCE = 0.02

_SLACK = 0.04  # how far out of its range a still window may be: the subject's margin
_GLITCH_SAMPLES = 5  # a median this long decides whether a still window will do
_LEAD_S = 1.0  # with no subject, a move may begin only this long before one appears
_UNSEEN_TRAVEL = 10
_ITERATIONS = 200
_PLACE_PENALTY, _STEP_PENALTY = 0.3, 30.0  # ADMM's, which set only how fast it converges


@dataclass(frozen=True)
class Wishes:
    """What the subject asks of the window at each time. `trust` is 0 where there is none."""

    times_s: np.ndarray
    trust: np.ndarray
    low: np.ndarray
    aim: np.ndarray
    high: np.ndarray


def solve_path(wishes: Wishes, limits: tuple[float, float], begun: np.ndarray) -> np.ndarray:
    """A place within `limits` for each time. `begun` holds the first few, if they are settled."""
    count = len(wishes.times_s)
    if limits[1] - limits[0] < 1e-6 or not wishes.trust.any():
        return np.concatenate([begun, np.full(count - len(begun), _last(begun, sum(limits) / 2))])
    low, aim, high = np.clip([wishes.low, wishes.aim, wishes.high], *limits)
    wishes = Wishes(wishes.times_s, wishes.trust, low, aim, high)
    still = _still_place(wishes, begun)
    return _moving_path(wishes, limits, begun) if still is None else np.full(count, still)


def _last(begun: np.ndarray, otherwise: float) -> float:
    return begun[-1] if len(begun) else otherwise


def _still_place(wishes: Wishes, begun: np.ndarray) -> float | None:
    seen = wishes.trust > 0
    low, high = _median(wishes.low[seen]).max(), _median(wishes.high[seen]).min()
    wanted = np.average(wishes.aim, weights=wishes.trust)
    place = _last(begun, np.clip(wanted, low, high) if low <= high else (low + high) / 2)
    resting = (begun == place).all()
    return place if resting and low - _SLACK <= place <= high + _SLACK else None


def _median(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, _GLITCH_SAMPLES // 2, mode="edge")
    return np.median(sliding_window_view(padded, _GLITCH_SAMPLES), axis=1)


def _moving_path(wishes: Wishes, limits: tuple[float, float], begun: np.ndarray) -> np.ndarray:
    """ADMM (Boyd et al., 2011), with copies of the places and of the steps between them."""
    times_s, count = wishes.times_s, len(wishes.times_s)
    weight_s = wishes.trust * np.gradient(times_s)
    pull, loss = PULL * weight_s, LOSS * weight_s
    travel = TRAVEL * np.where(_unseen(wishes)[1:], _UNSEEN_TRAVEL, 1) / _STEP_PENALTY
    least, most = (np.concatenate([begun, np.full(count - len(begun), end)]) for end in limits)
    inverse = np.linalg.inv(_normal_matrix(times_s))

    seen = wishes.trust > 0
    places = np.interp(times_s, times_s[seen], wishes.aim[seen])
    steps, place_debt, step_debt = np.zeros(count - 1), np.zeros(count), np.zeros(count - 1)
    reach = loss / (pull + _PLACE_PENALTY)
    for _ in range(_ITERATIONS):
        pushes = _PLACE_PENALTY * (places - place_debt)
        tugs = _STEP_PENALTY * (steps - step_debt)
        pushes[1:] += tugs
        pushes[:-1] -= tugs
        path = inverse @ pushes
        place_debt += path
        places = (_PLACE_PENALTY * place_debt + pull * wishes.aim) / (pull + _PLACE_PENALTY)
        places += (places.clip(wishes.low, wishes.high) - places).clip(-reach, reach)
        places = places.clip(least, most)
        place_debt -= places
        step_debt += path[1:] - path[:-1]
        steps = step_debt - step_debt.clip(-travel, travel)
        step_debt -= steps
    rests = np.concatenate([[0], np.cumsum(np.abs(steps) > 1e-4)])
    return (np.bincount(rests, path) / np.bincount(rests))[rests].clip(least, most)


def _unseen(wishes: Wishes) -> np.ndarray:
    """Where there is no subject, and none is about to appear."""
    seen_s = np.where(wishes.trust > 0, wishes.times_s, np.inf)
    return np.minimum.accumulate(seen_s[::-1])[::-1] - wishes.times_s > _LEAD_S


def _normal_matrix(times_s: np.ndarray) -> np.ndarray:
    """The quadratic terms: acceleration at uneven times, and ADMM's two penalties."""
    gaps_s, index = np.diff(times_s), np.arange(len(times_s))
    matrix = np.diag(np.full(len(times_s), _PLACE_PENALTY))
    for i, j in np.ndindex(2, 2):
        matrix[index[:-1] + i, index[:-1] + j] += _STEP_PENALTY * (1 if i == j else -1)
    before, after = 1 / gaps_s[:-1], 1 / gaps_s[1:]
    bend, weight = (before, -before - after, after), 2 * FORCE / (gaps_s[:-1] + gaps_s[1:])
    for i, j in np.ndindex(3, 3):
        matrix[index[:-2] + i, index[:-2] + j] += weight * bend[i] * bend[j]
    return matrix
