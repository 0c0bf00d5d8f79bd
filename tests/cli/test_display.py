import io

import pytest
from rich.console import Console

from salstream.cli import batch, display, terminal
from salstream.pipeline.batch.results import BatchProgress
from salstream.pipeline.reports import Progress
from salstream.pipeline.timings import Stats, Timing

HALFWAY = Progress("Annotating", 0.5, Stats(60, 2, 1, 60.0, {"bip": Timing(1.25, 2.5)}, reused=0.7))


def use_console(monkeypatch, **options):
    console = Console(file=io.StringIO(), width=80, _environ={"TERM": "xterm"}, **options)
    for module in (batch, display, terminal):
        monkeypatch.setattr(module, "console", console)
    return console.file


def test_a_terminal_shows_the_figures_and_gets_its_cursor_back(monkeypatch):
    screen = use_console(monkeypatch, force_terminal=True)
    with pytest.raises(KeyboardInterrupt), display.job_display("[b]x.mp4", quiet=False) as progress:
        progress(HALFWAY)
        raise KeyboardInterrupt
    shown = screen.getvalue()
    for words in ("[b]x.mp4", "50%", "left", "60.0 fps", "2 dropped", "70%", "1.25", "2.50"):
        assert words in shown
    assert shown.rindex("\x1b[?25h") > shown.rindex("\x1b[?25l")


def test_a_log_gets_a_plain_line_every_few_seconds(monkeypatch):
    log, clock = use_console(monkeypatch), [0]
    monkeypatch.setattr(display, "monotonic", lambda: clock[0])
    with display.job_display("x.mp4", quiet=False) as progress:
        for clock[0] in range(12):
            progress(HALFWAY)
    assert [line.split(",")[:2] for line in log.getvalue().splitlines()] == [
        ["Annotating x.mp4: 50%", " 0:00:05 left"],
        ["Annotating x.mp4: 50%", " 0:00:10 left"],
    ]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_batch_shows_the_whole_and_each_running_file(monkeypatch, is_terminal):
    screen, clock = use_console(monkeypatch, force_terminal=is_terminal), [0]
    monkeypatch.setattr(display, "monotonic", lambda: clock[0])
    running = {"in/[b]x.mp4": HALFWAY}
    with pytest.raises(KeyboardInterrupt), display.job_display("in", quiet=False) as progress:
        for clock[0] in (0, 6):
            progress(BatchProgress("Cropping", 0.25, total=9, ended=3, failed=1, running=running))
        raise KeyboardInterrupt
    shown = screen.getvalue()
    for words in ("25%", "3 of 9 files, 1 failed", "in/[b]x.mp4", "Annotating 50%, 60 fps"):
        assert words in shown
    assert shown.endswith("run it again for the rest\n")
