"""What a batch looks like, while it runs and when it ends."""

from collections import defaultdict
from collections.abc import Iterable

from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from salstream.cli.terminal import console, literal, say
from salstream.errors import CannotShrinkError
from salstream.pipeline.batch.results import BatchProgress, BatchReport, FileResult
from salstream.pipeline.reports import Progress
from salstream.plurals import counted

_FILE_BAR_COLUMNS = 16
_RUNNING_ROWS = 8


def tally(progress: BatchProgress) -> str:
    """Such as "120 of 500 files, 2 failed"."""
    line = f"{progress.ended:,} of {counted(progress.total, 'file')}"
    return f"{line}, {progress.failed:,} failed" if progress.failed else line


def running_files(progress: BatchProgress) -> RenderableType:
    """A row and a bar for each file that is taking a while."""
    width = max(12, console.width - 52)
    table = Table.grid(Column(no_wrap=True), "", Column(no_wrap=True), padding=(0, 1))
    for path, each in list(progress.running.items())[:_RUNNING_ROWS]:
        bar = ProgressBar(None if each.share is None else 1, each.share or 0, _FILE_BAR_COLUMNS)
        shown = path if len(path) <= width else f"…{path[1 - width :]}"
        table.add_row(literal(shown), bar, literal(_figures(each), "dim"))
    more = len(progress.running) - _RUNNING_ROWS
    return Group(table, Text(f"and {more:,} more")) if more > 0 else table


def say_running_files(progress: BatchProgress) -> None:
    for path, each in list(progress.running.items())[:_RUNNING_ROWS]:
        say(f"  {path}: {_figures(each)}")


def _figures(progress: Progress) -> str:
    share = "" if progress.share is None else f" {progress.share:.0%}"
    rate = f", {progress.stats.fps:.0f} fps" if progress.stats.frames > 1 else ""
    return progress.phase + share + rate


def show_result(result: FileResult, *, quiet: bool) -> None:
    """Said as it happens, so that an interrupted run has told of it. Stills are only counted."""
    if result.error:
        say(str(result.error), "Failed:", "bold red")
    if report := result.report:
        for output in () if quiet or report.stats.frames == 1 else report.outputs:
            say(output, "Wrote", "green")
        for loss in report.damage:
            say(f"{result.input}: {loss}", "Damaged input:", "bold yellow")


def show_batch(batch: BatchReport, *, quiet: bool) -> None:
    """The closing summary. Notes and the count of failures are said even when `quiet`."""
    _show_grouped(((each.input, note) for each in batch.reports for note in each.notes), "Note:")
    if batch.stopped:
        say(batch.stopped, "Error:", "bold red")
    if quiet and not batch.failed:
        return
    small = sum(isinstance(each.error, CannotShrinkError) for each in batch.failed)
    counts = {
        "from damaged input": sum(each.status == "damaged" for each in batch.files),
        "skipped (output exists)": len(batch.skipped),
        f"failed ({small:,} too small to shrink)" if small else "failed": len(batch.failed),
        "ignored (other files, earlier outputs)": len(batch.ignored),
    }
    parts = [f"{len(batch.done):,} done", *(f"{n:,} {what}" for what, n in counts.items() if n)]
    label = f"{counted(len(batch.files), 'file')} in {batch.stats.elapsed_s:.1f} s:"
    say(", ".join(parts), label, "bold red" if batch.failed else "green")


def _show_grouped(lines: Iterable[tuple[str, str]], label: str) -> None:
    """Given (input, line) pairs, say each line once, however many files it is true of."""
    inputs: defaultdict[str, list[str]] = defaultdict(list)
    for input, line in lines:
        inputs[line].append(input)
    for line, (first, *others) in inputs.items():
        more = f" and {len(others):,} more" if others else ""
        say(f"{first}{more}: {line}", label, "yellow")
