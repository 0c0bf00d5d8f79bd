"""Which of each moment's subjects to stay with."""

from collections.abc import Sequence
from typing import NamedTuple

from salstream.effects.framing.subjects import SAME_PLACE, Subject

type Track = list[Subject | None]

_PEER = 0.6  # a subject this strong, next to the strongest, is worth as much
_TIE_BREAK = 0.1
_SWITCH_S = 2.0  # changing subject costs as much as showing none for this long
_RETURN_S = 0.5  # the least it costs, once the last subject is long gone
_KEPT_ROUTES = 8


class _Route(NamedTuple):
    worth_s: float
    subject: Subject | None  # the last one it followed
    seen: int  # the index of the time at which it did
    before: _Route | None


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
        offers: list[list[tuple[float, _Route]]] = [[] for _ in subjects]
        extended = []
        for route in routes:
            last, gap_s = route.subject, times_s[index] - times_s[route.seen]
            again = last.among(subjects, window, gap_s) if last else None
            switch_s = max(_RETURN_S, _SWITCH_S - gap_s / 2) if last else 0
            for subject, offered in zip(subjects, offers, strict=True):
                offered.append((route.worth_s - (0 if subject is again else switch_s), route))
            if not (last and again and last.distance(again, window) <= SAME_PLACE):
                extended.append(route)  # it may wait for its own subject to come back
        for subject, offered in zip(subjects, offers, strict=True):
            worth_s, route = max(offered, key=lambda offer: offer[0])
            share = subject.strength / subjects[0].strength
            worth_s += weights_s[index] * (min(1, share / _PEER) + _TIE_BREAK * share)
            extended.append(_Route(worth_s, subject, index, route))
        routes = sorted(extended, key=lambda route: -route.worth_s)[:_KEPT_ROUTES]

    track: Track = [None] * len(candidates)
    best = routes[0]
    while best.before is not None:
        track[best.seen], best = best.subject, best.before
    return track
