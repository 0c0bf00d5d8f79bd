"""`salstream annotate`."""

from typing import Annotated, Any

import typer

from salstream.cli import options as common
from salstream.cli.files import run_job, shared_options

EXAMPLES = common.examples(
    "annotate talk.mp4",
    "annotate talk.mp4 --view blur --start 1:30 --end 2:00 -o private.mp4",
    "annotate photo.jpg --view cutout --refine",
    "annotate talk.mp4 --view map -o maps/",
    "annotate photos/ --view cutout -o cutouts/ --jobs 4",
)


@shared_options
def annotate(
    inputs: common.Inputs,
    output: Annotated[str | None, common.output_option("NAME.saliency.EXT")] = None,
    view: common.ViewOption = "heatmap",
    prior: Annotated[
        str | None,
        typer.Option(
            metavar="MAPS",
            help="Refine another detector's maps with GWB: an image, a folder or a grey video. "
            "For several inputs, a folder that mirrors them.",
        ),
    ] = None,
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Show what stands out in videos or stills."""
    run_job("annotate", inputs, output, quiet=quiet, view=view, prior=prior, **options)
