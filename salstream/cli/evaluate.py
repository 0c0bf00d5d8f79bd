"""`salstream evaluate`."""

from math import isnan
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

from salstream.cli import options as common
from salstream.cli.display import job_display
from salstream.cli.terminal import literal, say
from salstream.pipeline.reports import Progress
from salstream.plurals import counted

if TYPE_CHECKING:
    from salstream.evaluation.report import Evaluation

EXAMPLES = common.examples(
    "evaluate ecssd --seeds boundary --refine",
    "evaluate ecssd --maps their-maps --plot curves.png",
    "evaluate davis --crop 9:16 --json davis.json",
)


@common.shared(common.DETECTION)
def evaluate(
    dataset: common.Dataset,
    maps: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Score these maps instead: an image per still, a folder or grey video per clip.",
        ),
    ] = None,
    crop: Annotated[
        str | None,
        typer.Option(metavar="ASPECT", help="Also score a crop to this shape, such as 9:16."),
    ] = None,
    json: Annotated[str | None, typer.Option(metavar="FILE", help="Write the figures.")] = None,
    plot: Annotated[
        str | None, typer.Option(metavar="FILE", help="Draw the precision-recall curves.")
    ] = None,
    overwrite: common.Overwrite = False,
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Score saliency maps against labelled stills or clips."""
    with job_display(dataset, quiet=quiet) as show:
        from salstream.evaluation import job

        result = job.evaluate(
            dataset,
            maps=maps,
            crop=crop,
            json=json,
            plot=plot,
            overwrite=overwrite,
            progress=lambda share: show(Progress("Scoring", share)),
            **options,
        )
    for line in result.unpaired:
        say(line, "Left out:", "yellow")
    console = Console()
    console.print(_table(result))
    if crop is not None:
        console.print("", _crop_table(result, crop))


def _empty_table(title: str, columns: list[str]) -> Table:
    figures = (Column(name, justify="right") for name in columns)
    return Table("", *figures, title=literal(title), title_justify="left", box=None, pad_edge=False)


def _table(result: Evaluation) -> Table:
    kind = "clip" if result.is_video else "image"
    table = _empty_table(
        f"{result.dataset}: {counted(result.items, kind)}",
        ["mean-F", "max-F", "adapt-F", "MAE", "S", *["flicker"] * result.is_video, "ms/frame"],
    )
    for row in result.rows:
        s = row.scores
        cells = [f"{v:.3f}" for v in (s.mean_f, s.max_f, s.adaptive_f, s.mae, s.s_measure)]
        if result.is_video:
            cells.append("" if row.flicker is None else f"{row.flicker:.4f}")
        table.add_row(row.name, *cells, "" if row.time_ms is None else f"{row.time_ms:.2f}")
    return table


def _crop_table(result: Evaluation, aspect: str) -> Table:
    columns = ["kept", "centre crop", "best window", "gap closed", "jitter px"]
    table = _empty_table(f"Crop to {aspect}", columns)
    for row in result.rows:
        if crop := row.crop:
            shares = (f"{share:.1%}" for share in (crop.kept, crop.centre, crop.best))
            gap = "" if isnan(crop.gap_closed) else f"{crop.gap_closed:.2f}"
            table.add_row(row.name, *shares, gap, f"{crop.jitter_px:.2f}")
    return table
