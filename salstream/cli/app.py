"""The `salstream` program. Each command has a file named after it."""

import os
from typing import Annotated

import typer

from salstream import __version__
from salstream.cli import annotate, compress, crop, doctor, evaluate, fit_similarity, webcam
from salstream.cli.exits import errors_as_exit_codes, handle_interrupts
from salstream.cli.options import hide_types
from salstream.cli.terminal import DiscreetGroup

app = typer.Typer(
    name="salstream",
    cls=DiscreetGroup,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in webcam, annotate, crop, compress, evaluate, fit_similarity, doctor:
    app.command(epilog=module.EXAMPLES)(getattr(module, module.__name__.rpartition(".")[2]))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"salstream {__version__}")
        raise typer.Exit


@app.callback(epilog="Run [bold]salstream COMMAND --help[/] for a command's options and examples.")
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find the salient subject in every frame of a webcam or a video, on a CPU."""


def main() -> None:
    # The frame loop has threads of its own. On arrays this small, these pools only spin.
    for pool in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    handle_interrupts()
    with errors_as_exit_codes():
        program = typer.main.get_command(app)
        hide_types(program)
        program(prog_name="salstream")
