import gc
import weakref

import numpy as np
import pytest

from salstream.effects.framing import planner
from salstream.effects.framing.planner import Planner, Sampler
from salstream.settings.framing import parse_framings
from tests.effects.framing.scenes import FRAME, blobs

FPS = 25
WIDTH = 202  # of a 9:16 window


def person(x, height=240):
    return x, 200, 80, height


def plan_of(scene, seconds, cuts=(), content=lambda _: None, **options):
    making, sampler = Planner(FRAME, *parse_framings(**options)), Sampler()
    for index in range(round(seconds * FPS)):
        time, cut = index / FPS, index in cuts
        saliency = blobs(*scene(time)) if sampler.wants(time, cut) else None
        making.add(time, saliency, cut=cut, content=content(time))
    return making.finish(seconds)


def middles(plan):
    times = np.arange(round(plan.end_s * FPS)) / FPS
    return np.array([plan.windows_at(time)[0].centre[0] for time in times])


def walk(time):
    return np.interp(time, [2, 4], [150, 480])


def test_one_position_that_keeps_the_subject_is_held_on_even_pixels():
    plan = plan_of(lambda t: [person(220 + 40 * np.sin(t))], 8)
    (path,) = plan.shots[0].windows
    assert (path.width, path.height) == plan.output_size == (WIDTH, 360)
    ((_, x, y),) = path.keyframes
    assert (x % 2, y) == (0, 0)
    assert x <= 140 < 300 <= x + WIDTH
    assert (plan.kept, plan.shots[0].doubt) == (1, None)


def test_a_move_starts_ahead_of_the_subject_and_is_smooth():
    plan = plan_of(lambda t: [person(walk(t))], 7)
    path = middles(plan)
    assert np.abs(path - walk(np.arange(len(path)) / FPS)).max() < (WIDTH - 80) / 2
    assert np.ptp(path[: FPS // 2]) == np.ptp(path[-FPS:]) == 0
    assert path[2 * FPS] > path[0] + 2
    assert np.diff(path).min() >= 0
    assert np.abs(np.diff(path, 2)).max() < 1
    assert (path % 1 > 0).sum() > FPS
    assert len(plan.shots[0].windows[0].keyframes) < 20


def test_a_very_quick_subject_is_still_followed():
    assert plan_of(lambda t: [person(np.interp(t, [1, 1.7], [540, 100]))], 3).kept > 0.95


def test_it_jumps_at_a_cut_but_not_in_a_flurry_of_them():
    plan = plan_of(lambda t: [person(150 if t < 1.03 else 500)], 2, cuts=[26, 29, 30, 31])
    assert [shot.start_s for shot in plan.shots] == [0, 1.04]
    assert middles(plan) == pytest.approx([150] * 26 + [500] * 24, abs=2)


@pytest.mark.parametrize("apart", [190, 260, 400])
def test_of_two_people_it_stays_with_one(apart):
    def scene(time):
        sway = round(50 * np.sin(time))
        return person(320 - apart / 2, 240 + sway), person(320 + apart / 2, 240 - sway)

    plan = plan_of(scene, 12)
    assert np.ptp(middles(plan)) == 0
    assert abs(middles(plan)[0] - 320) == pytest.approx(apart / 2, abs=20)
    assert plan.shots[0].doubt == "several subjects"


def test_two_that_fit_together_are_both_kept():
    assert plan_of(lambda _: [(250, 200, 40, 200), (380, 200, 40, 150)], 1).kept == 1


def test_a_brief_distraction_is_ignored_but_a_successor_is_taken():
    brief = plan_of(lambda t: [person(520 if 2 < t < 3 else 130)], 5)
    assert middles(brief) == pytest.approx(130, abs=2)
    lasting = middles(plan_of(lambda t: [person(520 if t > 4 else 130)], 9))
    assert lasting[[0, -1]] == pytest.approx([130, 520], abs=15)


def test_with_no_subject_it_holds():
    empty = plan_of(lambda _: [], 1)
    assert middles(empty) == pytest.approx(320, abs=1)
    assert (empty.kept, empty.shots[0].doubt) == (None, "no clear subject")
    path = middles(plan_of(lambda t: [] if 2 < t < 9 else [person(130 if t <= 2 else 520)], 12))
    assert np.ptp(path[2 * FPS : 7 * FPS]) == 0
    assert path[[3 * FPS, 9 * FPS + 5]] == pytest.approx([130, 520], abs=60)


def test_a_subject_taller_than_the_window_keeps_its_head():
    head, body = (400, 70, 50, 60), (360, 235, 220, 250)
    x, y, width, height = plan_of(lambda _: [head, body], 1, zoom=3, aspect=1).windows_at(0)[0]
    assert (width, height) == (120, 120)
    assert 20 <= y <= 40
    assert x <= 375 < 425 <= x + width


def test_bars_are_removed_even_if_a_fade_hid_them_and_nothing_is_enlarged():
    def content(time):
        return (0, 45, 640, 270) if 0.5 < time < 2 else None

    plan = plan_of(lambda _: [person(300)], 4, cuts=[50], content=content)
    assert plan.output_size == (150, 268)
    assert plan.windows_at(0)[0][1:] == (46, 150, 268)
    assert plan.windows_at(3)[0][1:] == (0, WIDTH, 360)


def test_a_brief_insert_with_bars_does_not_shrink_the_output():
    def content(time):
        return (0, 90, 640, 180) if time >= 5.8 else None

    plan = plan_of(lambda _: [person(300)], 6, cuts=[145], content=content)
    assert plan.output_size == plan.windows_at(5.9)[0].size == (WIDTH, 360)


@pytest.mark.parametrize("fit", ["pad", "split"])
def test_pad_and_split_keep_both_and_only_when_there_are_two(fit):
    def scene(time):
        return [person(480, 260), person(150)] if time < 2 else [person(150)]

    plan = plan_of(scene, 3, cuts=[50], fit=fit)
    assert plan.output_size == (WIDTH, 360)
    both, (one,) = plan.windows_at(1), plan.windows_at(2.5)
    assert one.size == (WIDTH, 360)
    assert len(both) == (2 if fit == "split" else 1)
    assert both[0].x <= 110 < 520 <= both[-1].x + both[-1].width
    assert plan.shots[0].kept > 0.97


@pytest.mark.parametrize("fit", ["crop", "pad", "split"])
def test_a_long_shot_is_planned_in_lots_that_join_smoothly(monkeypatch, fit):
    monkeypatch.setattr(planner, "HORIZON", 40)
    monkeypatch.setattr(planner, "_LOOK_AHEAD", 15)
    place = lambda time: 320 + 170 * np.sin(np.minimum(time, 11) / 1.5)  # noqa: E731
    plan = plan_of(lambda t: [person(place(t))], 24, fit=fit)
    path = middles(plan)
    assert (len(plan.shots), plan.kept) == (1, 1)
    assert np.abs(np.diff(path, 2)).max() < 0.8
    assert np.ptp(path[13 * FPS :]) == 0


def test_a_long_shot_is_split_once_a_second_person_arrives(monkeypatch):
    monkeypatch.setattr(planner, "HORIZON", 40)
    monkeypatch.setattr(planner, "_LOOK_AHEAD", 15)
    plan = plan_of(lambda t: [person(150), person(480)][: 1 + (t > 6)], 14, fit="split")
    assert [len(shot.windows) for shot in plan.shots] == [1, 2]


def test_maps_of_a_long_shot_are_let_go(monkeypatch):
    grids, coarse = [], planner.coarse

    def watched(*arguments):
        grid = coarse(*arguments)
        grids.append(weakref.ref(grid))
        return grid

    monkeypatch.setattr(planner, "coarse", watched)
    making, saliency = Planner(FRAME, *parse_framings()), blobs(person(200))
    for index in range(2 * planner.HORIZON):
        making.add(index / 10, saliency)
    gc.collect()
    assert sum(grid() is not None for grid in grids) < planner.HORIZON


def test_any_maps_at_any_times_give_windows_inside_any_frame():
    random = np.random.default_rng(0)
    for _ in range(60):
        frame = tuple(random.integers(16, 400, 2).tolist())
        fit, zoom = random.choice(["crop", "pad", "split"]), random.choice([1, 1.7])
        (framing,) = parse_framings(round(random.uniform(0.3, 3), 2), None, zoom, str(fit))
        making = Planner(frame, framing, still=random.random() < 0.3)
        times = np.cumsum(random.choice([0.001, 0.003, 0.1, 0.1, 50], random.integers(1, 12)))
        for time in times.tolist():
            saliency = random.random(random.integers(1, 9, 2), np.float32) ** 8
            content = (1, 3, frame[0] - 2, frame[1] - 6) if random.random() < 0.5 else None
            making.add(time, saliency, cut=random.random() < 0.1, content=content)
        plan = making.finish(times[-1] + 0.04)
        for time in times:
            for x, y, width, height in plan.windows_at(time):
                assert -1e-9 <= x <= frame[0] - width + 1e-9
                assert -1e-9 <= y <= frame[1] - height + 1e-9
