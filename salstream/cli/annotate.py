"""`salstream annotate`."""

from typing import Annotated, Any

import typer

from salstream.cli import options as common
from salstream.cli.display import job_display, show_report
from salstream.cli.exits import ExitCode

EXAMPLES = common.examples(
    "annotate talk.mp4",
    "annotate talk.mp4 --view blur --start 1:30 --end 2:00 -o private.mp4",
    "annotate photo.jpg --view cutout --refine",
    "annotate talk.mp4 --view map -o maps/",
)


@common.shared(common.DETECTION, common.SPAN, common.ENCODING, common.STATS)
def annotate(
    input: common.Input,
    output: Annotated[str | None, common.output_option("NAME.saliency.EXT")] = None,
    view: common.ViewOption = "heatmap",
    prior: Annotated[
        str | None,
        typer.Option(
            metavar="MAPS",
            help="Refine another detector's maps with GWB: an image, a folder or a grey video.",
        ),
    ] = None,
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Show what stands out in a video or a still."""
    with job_display(input, quiet=quiet) as progress:
        from salstream.pipeline import annotation

        report = annotation.annotate(
            input, output, view=view, prior=prior, progress=progress, **options
        )
    show_report(report, quiet=quiet)
    if report.damage:
        raise typer.Exit(ExitCode.DAMAGED)
