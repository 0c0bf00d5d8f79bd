"""Bi-directional propagation (Xu, Hong, Liu and Zhao), section 2.2.

Both labelled sets grow in the same round, each by its easiest neighbours, until no region is left.
Arrays with a leading axis of two hold the foreground's values and the background's.
"""

from dataclasses import dataclass

import numpy as np
from numpy import float32 as f32

from salstream.jit import kernel
from salstream.saliency.affinity import Affinity
from salstream.saliency.geodesic import LANES, geodesics

FOREGROUND, BACKGROUND, UNLABELLED = 0, 1, 2
_SIDES = np.array([[FOREGROUND], [BACKGROUND]], np.uint8)
_UNIT = 1 / 2048  # of geodesic distance


@dataclass(frozen=True)
class Seeds:
    """(N,) booleans each. A region in both counts as background."""

    foreground: np.ndarray
    background: np.ndarray


def propagate(affinity: Affinity, seeds: Seeds) -> tuple[np.ndarray, int]:
    """Each region's saliency in [0, 1], and the number of rounds it took."""
    graph, count = affinity.graph, len(affinity.distinctness)
    owner = np.full(count, UNLABELLED, np.uint8)
    owner[seeds.foreground] = FOREGROUND
    owner[seeds.background] = BACKGROUND
    seeded = owner == _SIDES
    if not seeded[FOREGROUND].any():
        return np.zeros(count, f32), 0
    # Eq. 6 asks only for distances from regions that are not seeds.
    undecided = np.flatnonzero(owner == UNLABELLED)
    distances = geodesics(graph.starts, graph.targets, affinity.path_costs, undecided, _UNIT)
    values, spare = seeded.astype(f32), np.empty(count, f32)
    picked, difficulty = seeded.copy(), np.empty((2, count), f32)
    path_sums, members = np.zeros((2, len(distances) * LANES), np.int32), np.zeros(2, np.int64)
    candidates = np.zeros((2, count), np.bool_)
    edges = graph.starts, graph.targets
    rounds = 0
    while _admit(*edges, distances, picked, owner, path_sums, members, candidates):
        _difficulty(affinity.distinctness, undecided, path_sums, members, difficulty)
        _pick(candidates, difficulty, values, picked, spare)
        for side in (FOREGROUND, BACKGROUND):
            active = picked[side] | (owner == side)
            spread(*edges, affinity.transitions, active, seeded[side], values[side], spare, 1)
        rounds += 1
    return _combine(owner, values), rounds


@kernel
def _admit(
    starts: np.ndarray,
    targets: np.ndarray,
    distances: np.ndarray,
    picked: np.ndarray,
    owner: np.ndarray,
    path_sums: np.ndarray,
    members: np.ndarray,
    candidates: np.ndarray,
) -> bool:
    """Add the picked regions to the sets L, and update the sets C. Say whether C holds any."""
    for side in range(2):
        for n in range(owner.size):
            if picked[side, n]:
                owner[n] = side
                members[side] += 1
                for block in range(len(distances)):
                    for lane in range(distances.shape[2]):
                        path_sums[side, np.uint64(block * LANES + lane)] += distances[
                            block, n, lane
                        ]
                for edge in range(starts[n], starts[n + 1]):
                    candidates[side, targets[edge]] = True
    left = False
    for side in range(2):
        for n in range(owner.size):
            candidates[side, n] &= owner[n] == UNLABELLED
            left |= candidates[side, n]
    return left


@kernel
def _difficulty(
    distinctness: np.ndarray,
    undecided: np.ndarray,
    path_sums: np.ndarray,
    members: np.ndarray,
    out: np.ndarray,
) -> None:
    """Eq. 6: unlikeness to the neighbours, plus the mean geodesic distance to the labelled set."""
    for side in range(2):
        scale = f32(_UNIT / max(members[side], 1))
        for k in range(undecided.size):
            out[side, undecided[k]] = distinctness[undecided[k]] + f32(path_sums[side, k]) * scale


@kernel
def _pick(
    candidates: np.ndarray,
    difficulty: np.ndarray,
    values: np.ndarray,
    picked: np.ndarray,
    queue: np.ndarray,
) -> None:
    """Replace the last round's picks P by this round's: eq. 8 to 10, then the tie rule."""
    count = queue.size
    for side in range(2):
        doubt, earlier, waiting = 0.0, 0, 0
        for n in range(count):
            if picked[side, n]:
                doubt += min(values[side, n], 1 - values[side, n])
                earlier += 1
            if candidates[side, n]:
                queue[waiting] = difficulty[side, n]
                waiting += 1
        quota = max(1, np.ceil(waiting * (1 - 2 * doubt / max(earlier, 1))))
        place = 0
        for n in range(count):
            picked[side, n] = False
            if candidates[side, n]:
                own, rank = queue[place], 0
                for k in range(waiting):
                    rank += (queue[k] < own) | (queue[k] == own) & (k < place)
                picked[side, n] = rank < quota
                place += 1
    for n in range(count):
        if picked[FOREGROUND, n] and picked[BACKGROUND, n]:
            harder = difficulty[FOREGROUND, n] >= difficulty[BACKGROUND, n]
            picked[FOREGROUND if harder else BACKGROUND, n] = False


@kernel
def spread(
    starts: np.ndarray,
    targets: np.ndarray,
    transitions: np.ndarray,
    active: np.ndarray,
    seeds: np.ndarray,
    values: np.ndarray,
    spare: np.ndarray,
    steps: int,
) -> None:
    """Eq. 3 and 11, in place: `values = A·D⁻¹·W·values` on the active regions, `steps` times.

    Seeds return to 1 after each step. As printed, they would drain into their neighbours.
    """
    for _ in range(steps):
        for n in range(values.size):
            total = f32(0)
            if seeds[n]:
                total = f32(1)
            elif active[n]:
                for edge in range(starts[n], starts[n + 1]):
                    total += transitions[edge] * values[targets[edge]]
            spare[n] = total
        for n in range(values.size):
            values[n] = spare[n]


def _combine(owner: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The foreground keeps f, and the background gets min(f) × (1 − b)."""
    f, b = values
    foreground = owner == FOREGROUND
    saliency = np.where(owner == BACKGROUND, f[foreground].min() * (1 - b), f)
    return np.clip(saliency, 0, 1, out=saliency)
