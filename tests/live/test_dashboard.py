import io
from dataclasses import replace

import pytest
from rich.console import Console

from salstream.cli.dashboard import dashboard
from salstream.pipeline.live.status import LiveProgress, Second
from salstream.pipeline.timings import Stats, Timing

SMOOTH, DROPPING = Second(30, 30, 0, 0.2, 9), Second(30, 20, 10, 1.1, 60)
STAGES = {f"stage{n}": Timing(n + 1, 2 * n + 2) for n in range(20)}
PROGRESS = LiveProgress(
    "Live",
    stats=Stats(9_000_000, 1_000_000, 4e5, 30, STAGES, Timing(7.5, 9.5), 0.91),
    source="[bold]cam\x1b[2J" + "x" * 200,
    mode="1280x720 at 30 fps, MJPG",
    settings="blur, learned seeds",
    destinations=("window", "y" * 200),
    history=(SMOOTH,) * 60,
    reconnections=3,
    detail="",
)


def shown(progress, width=80):
    console = Console(file=io.StringIO(), width=width)
    console.print(dashboard(progress))
    return console.file.getvalue()


@pytest.mark.parametrize("width", [30, 80, 200])
def test_it_fits_80_by_24_with_a_row_for_the_cursor(width):
    for progress in (PROGRESS, replace(PROGRESS, stats=Stats(), history=(), detail="z" * 200)):
        lines = shown(progress, width).splitlines()
        assert len(lines) < 24 and max(map(len, lines)) == min(width, 80)


def test_it_gives_every_figure_and_shows_names_as_text():
    text = shown(PROGRESS)
    for words in (
        "[bold]cam\\x1b[2J",
        "30.0 fps, 3 reconnections",
        "1,000,000 (10.0%)",
        "20% of a core, 91% of GWB state reused",
        "7.5 ms, p95 9.5 ms",
        "Bottleneck: stage19, 60% of a frame's time. Keeping up.",
    ):
        assert words in text


def test_one_bad_second_shows_but_only_a_run_of_them_counts_as_behind():
    hiccup = replace(PROGRESS, history=(SMOOTH, SMOOTH, DROPPING))
    assert "Dropping frames" in shown(hiccup) and not hiccup.is_behind
    assert replace(PROGRESS, history=(DROPPING,) * 3).is_behind
    assert "Keeping up" not in shown(replace(PROGRESS, phase="Paused"))
