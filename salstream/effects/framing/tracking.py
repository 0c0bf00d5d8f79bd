"""Which of each moment's subjects to stay with."""

from collections.abc import Sequence
from typing import NamedTuple

from salstream.effects.framing.subjects import Subject

Track = list[Subject | None]

_PEER = 0.6  # a subject this strong, next to the strongest, is worth as much
_TIE_BREAK = 0.1
_SWITCH_S = 2.0  # changing subject costs as much as showing none for this long
_RETURN_S = 0.5  # the least it costs, once the last subject is long gone
_KEPT_ROUTES = 8


class _Route(NamedTuple):
    worth_s: float
    subject: Subject | None  # the last one it followed
    seen: int  # the index of the time at which it did
    before: "_Route | None"


def choose_track(
    times_s: Sequence[float],
    weights_s: Sequence[float],
    candidates: Sequence[Sequence[Subject]],
    window: tuple[float, float],
    start: Subject | None = None,
) -> Track:
    """The subject at each time, or None while it is missing, by a Viterbi search.

    Following one subject is free however far it goes, and changing to another is dear. So two
    people do not share the window, and a brief distraction does not take it. `start` is the
    subject that was being followed before the first time.
    """
    routes = [_Route(0.0, start, 0, None)]
    for index, subjects in enumerate(candidates):
        waiting, extended = [True] * len(routes), []
        for subject in subjects:
            offers = []
            for number, route in enumerate(routes):
                gap_s, cost_s = times_s[index] - times_s[route.seen], 0.0
                if route.subject and subject.continues(route.subject, window, gap_s):
                    waiting[number] = False
                elif route.subject:
                    cost_s = max(_RETURN_S, _SWITCH_S - gap_s / 2)
                offers.append((route.worth_s - cost_s, -number))
            worth_s, number = max(offers)
            share = subject.strength / subjects[0].strength
            worth_s += weights_s[index] * (min(1, share / _PEER) + _TIE_BREAK * share)
            extended.append(_Route(worth_s, subject, index, routes[-number]))
        extended += [route for route, waits in zip(routes, waiting, strict=True) if waits]
        routes = sorted(extended, key=lambda route: -route.worth_s)[:_KEPT_ROUTES]

    track: Track = [None] * len(candidates)
    best = routes[0]
    while best.before is not None:
        track[best.seen], best = best.subject, best.before
    return track
