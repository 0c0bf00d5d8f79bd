"""What `annotate`, `crop` and `compress` share: run the job on its inputs, and end as it did."""

from collections.abc import Callable
from typing import Any

import typer

import salstream
from salstream.cli import options as common
from salstream.cli.batch import show_batch
from salstream.cli.display import job_display, show_report
from salstream.cli.exits import ExitCode
from salstream.pipeline.batch.results import BatchReport
from salstream.plurals import counted

shared_options = common.shared(
    common.DETECTION, common.SPAN, common.ENCODING, common.BATCH, common.STATS
)


def run_job(
    command: str,
    inputs: list[str],
    output: str | None,
    *,
    quiet: bool,
    show_more: Callable[[Any], None] = lambda _: None,
    **options: Any,
) -> None:
    """`show_more` adds the command's own lines to the summary of a file or of a batch."""
    one = inputs[0] if len(inputs) == 1 else None
    with job_display(one or counted(len(inputs), "input"), quiet=quiet) as progress:
        job = getattr(salstream, command)
        report = job(inputs if one is None else one, output, progress=progress, **options)
    if isinstance(report, BatchReport):
        show_batch(report, quiet=quiet)
    else:
        show_report(report, quiet=quiet)
    show_more(report)
    if isinstance(report, BatchReport) and report.failed:
        raise typer.Exit(ExitCode.FAILED)
    if report.damage:
        raise typer.Exit(ExitCode.DAMAGED)
