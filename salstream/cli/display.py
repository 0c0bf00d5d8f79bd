"""What a running job looks like: a live panel on a terminal, plain lines anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from time import monotonic

from rich.bar import Bar
from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Column, Table
from rich.text import Text

from salstream.cli.batch import running_files, say_running_files, show_result, tally
from salstream.cli.terminal import console, literal, say
from salstream.pipeline.batch.results import BatchProgress
from salstream.pipeline.reports import OnProgress, Progress, Report
from salstream.pipeline.timings import Stats
from salstream.plurals import counted

_REFRESHES_PER_S = 4
_PLAIN_LINE_EVERY_S = 5.0
_BAR_COLUMNS = 30


def rates(stats: Stats) -> str:
    """Such as "120 frames, 250 fps, 0 dropped, 71% of GWB state reused"."""
    line = f"{counted(stats.frames, 'frame')}, {stats.fps:.{0 if stats.fps >= 100 else 1}f} fps"
    line += f", {stats.dropped:,} dropped"
    return line if stats.reused is None else f"{line}, {stats.reused:.0%} of GWB state reused"


def stage_table(stats: Stats) -> Table:
    """A row and a bar for each stage, with the slowest marked."""
    figures = Column("median ms", justify="right"), Column("p95 ms", justify="right")
    table = Table("stage", *figures, "", box=None, header_style="dim", pad_edge=False)
    slowest_ms = max((timing.median_ms for timing in stats.stages.values()), default=0)
    for name, timing in stats.stages.items():
        colour = "yellow" if timing.median_ms == slowest_ms else "cyan"
        bar = Bar(slowest_ms, 0, timing.median_ms, width=_BAR_COLUMNS, color=colour)
        table.add_row(name, f"{timing.median_ms:.2f}", f"{timing.p95_ms:.2f}", bar)
    return table


class _Status:
    """The newest progress of one job."""

    def __init__(self, name: str, quiet: bool) -> None:
        self._name, self._quiet = name, quiet
        self._progress = Progress("Starting")
        self._phase_began_s = self._printed_s = monotonic()
        self._spinner = Spinner("dots", style="cyan")

    def update(self, progress: Progress) -> None:
        if progress.phase != self._progress.phase:
            self._phase_began_s = monotonic()
        self._progress = progress
        if isinstance(progress, BatchProgress) and progress.result:
            show_result(progress.result, quiet=self._quiet)

    def print_now_and_then(self, progress: Progress) -> None:
        is_news = progress.phase != self._progress.phase
        self.update(progress)
        if not progress.stats.frames and not isinstance(progress, BatchProgress):
            if is_news:
                say(progress.phase)
        elif monotonic() - self._printed_s >= _PLAIN_LINE_EVERY_S:
            self._printed_s = monotonic()
            counts = (
                tally(progress) if isinstance(progress, BatchProgress) else rates(progress.stats)
            )
            figures = filter(None, [self._share_done(progress), counts])
            say(f"{progress.phase} {self._name}: {', '.join(figures)}")
            if isinstance(progress, BatchProgress):
                say_running_files(progress)

    def say_where_it_stopped(self) -> None:
        if isinstance(self._progress, BatchProgress):
            say(
                f"after {tally(self._progress)}: run it again for the rest", "Interrupted", "yellow"
            )

    def _share_done(self, progress: Progress) -> str:
        if not progress.share:
            return ""
        left_s = (monotonic() - self._phase_began_s) * (1 / progress.share - 1)
        return f"{progress.share:.0%}, {timedelta(seconds=round(left_s))} left"

    def panel(self) -> RenderableType:
        progress = self._progress
        if not progress.stats.frames and not isinstance(progress, BatchProgress):
            self._spinner.update(text=Text(progress.phase))
            return self._spinner
        self._spinner.update(text=Text.assemble(progress.phase, " ", literal(self._name, "bold")))
        bar = Table.grid(padding=(0, 1))
        bar.add_row(
            ProgressBar(None if progress.share is None else 1, progress.share or 0, _BAR_COLUMNS),
            self._share_done(progress),
        )
        if isinstance(progress, BatchProgress):
            return Group(self._spinner, bar, Text(tally(progress)), running_files(progress))
        return Group(self._spinner, bar, Text(rates(progress.stats)), stage_table(progress.stats))


def live(current: Callable[[], RenderableType], refreshes_per_s: float) -> Live:
    """Redraws on a thread of its own, so a slow terminal holds up no frame. It leaves no trace."""
    return Live(
        get_renderable=current,
        console=console,
        refresh_per_second=refreshes_per_s,
        transient=True,
        redirect_stdout=False,  # stdout may be carrying video
    )


@contextmanager
def job_display(name: str, *, quiet: bool) -> Iterator[OnProgress]:
    """Show the progress of the job on `name`. Gives the callback to hand to that job."""
    status = _Status(name, quiet)
    if quiet:
        yield status.update
        return
    try:
        with live(status.panel, _REFRESHES_PER_S) if console.is_interactive else nullcontext():
            yield status.update if console.is_interactive else status.print_now_and_then
    except KeyboardInterrupt:
        status.say_where_it_stopped()
        raise


def show_report(report: Report, *, quiet: bool) -> None:
    """The closing summary. Whatever was lost or converted is said even when `quiet`."""
    if not quiet:
        stats = report.stats
        if stats.frames > 1 and console.is_interactive:
            console.print(stage_table(stats))
        if stats.frames > 1:
            say(f"{rates(stats)}, in {stats.elapsed_s:.1f} s")
        for output in report.outputs:
            say(output, "Wrote", "green")
    for note in report.notes:
        say(note, "Note:", "yellow")
    for loss in report.damage:
        say(loss, "Damaged input:", "bold yellow")
