import numpy as np
import pytest

from salstream.effects.framing import path
from salstream.effects.framing.keyframes import Curve, pick_keyframes


def cost(places, wishes):
    """The objective, written plainly."""
    times = wishes.times_s
    outside = np.abs(places - places.clip(wishes.low, wishes.high))
    framing = path.PULL / 2 * (places - wishes.aim) ** 2 + path.LOSS * outside
    spans = (times[2:] - times[:-2]) / 2
    acceleration = np.diff(np.diff(places) / np.diff(times)) / spans
    return (
        framing @ (wishes.trust * np.gradient(times))
        + path.TRAVEL * np.abs(np.diff(places)).sum()
        + path.FORCE / 2 * acceleration**2 @ spans
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_nudge_improves_a_moving_path(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.1, 0.15, 80))
    aim = np.clip(2 + np.cumsum(random.normal(0, 0.1, 80)), 0.2, 3.8)
    wishes = path.Wishes(times, random.uniform(0.5, 1, 80), aim - 0.1, aim, aim + 0.1)
    places = path.solve_path(wishes, (0, 4), np.empty(0))
    assert cost(places, wishes) < cost(aim, wishes) / 2
    for _ in range(200):
        bump = np.exp(-(((times - random.choice(times)) / random.uniform(0.2, 3)) ** 2))
        nudged = places + random.normal(0, 0.03) * bump
        assert cost(nudged, wishes) > 0.998 * cost(places, wishes)


def test_a_curve_passes_through_its_keyframes_and_never_beyond():
    random = np.random.default_rng(0)
    times, places = np.cumsum(random.uniform(0.01, 3, 40)), random.integers(0, 4, (40, 2)) * 50.0
    curve = Curve(times, places)
    assert curve(times) == pytest.approx(places)
    for index in range(39):
        between = curve(np.linspace(times[index], times[index + 1], 20))
        assert (between >= places[index : index + 2].min(axis=0) - 1e-9).all()
        assert (between <= places[index : index + 2].max(axis=0) + 1e-9).all()


def test_keyframes_are_few_and_within_the_tolerance():
    times = np.arange(200) / 10
    places = np.column_stack([100 * np.sin(times.clip(3, 12)), np.zeros(200)])
    chosen = pick_keyframes(times, places, 1)
    assert len(chosen) < 30
    assert np.abs(Curve(times[chosen], places[chosen])(times) - places).max() <= 1
