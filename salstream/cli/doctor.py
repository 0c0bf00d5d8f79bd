"""`salstream doctor`."""

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from salstream.cli import options as common
from salstream.cli.display import job_display
from salstream.cli.exits import ExitCode
from salstream.cli.terminal import literal
from salstream.pipeline.checkup import checkup
from salstream.pipeline.reports import Progress

EXAMPLES = common.examples("doctor", "doctor > report.txt")

_STYLES = {"ok": "green", "absent": "yellow", "broken": "bold red"}
_MARKS = {"ok": "ok", "absent": "--", "broken": "!!"}


def doctor() -> None:
    """Check the cameras, display, encoders, kernel cache and speed of this machine."""
    with job_display("", quiet=False) as progress:
        progress(Progress("Checking this machine"))
        findings = list(checkup(progress))
    table = Table.grid(Column(), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for topic, verdict, text in findings:
        lines = Text("\n").join(map(literal, text.splitlines()))
        table.add_row(Text(_MARKS[verdict], _STYLES[verdict]), Text(topic, "bold"), lines)
    Console().print(table)
    if any(finding.verdict == "broken" for finding in findings):
        raise typer.Exit(ExitCode.FAILED)
