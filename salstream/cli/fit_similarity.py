"""`salstream fit-similarity`."""

from typing import Annotated

import typer

from salstream.cli import options as common
from salstream.cli.display import job_display
from salstream.cli.terminal import say
from salstream.pipeline.reports import Progress

EXAMPLES = common.examples(
    "fit-similarity duts -o duts.json",
    "annotate talk.mp4 --refine --similarity duts.json",
)


def fit_similarity(
    dataset: common.Dataset,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Where to write the weights.")
    ] = "similarity.json",
    overwrite: common.Overwrite = False,
    quiet: common.Quiet = False,
) -> None:
    """Fit GWB's region similarity to your own labelled data, for --similarity."""
    with job_display(dataset, quiet=quiet) as show:
        from salstream.evaluation import fitting

        fit = fitting.fit_similarity(
            dataset,
            output,
            overwrite=overwrite,
            progress=lambda share: show(Progress("Collecting region pairs", share)),
        )
    for line in fit.unpaired:
        say(line, "Left out:", "yellow")
    if not quiet:
        say(f"{fit.pairs:,} pairs of regions, {fit.accuracy:.1%} of them told apart")
        say(output, "Wrote", "green")
