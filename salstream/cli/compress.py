"""`salstream compress`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.filesize import decimal
from rich.table import Column, Table

from salstream.cli import options as common
from salstream.cli.files import run_job, shared_options
from salstream.cli.terminal import console, say
from salstream.pipeline.batch.results import BatchReport
from salstream.settings.compression import MAX_STRENGTH, STANDARD_OUTPUT, Compression, Method

if TYPE_CHECKING:
    from salstream.pipeline.compression import Comparison, CompressReport

EXAMPLES = common.examples(
    "compress talk.mp4",
    "compress talk.mp4 --crf 24 --strength 1.5 --compare",
    "compress talk.mp4 --method filter -o - | SvtAv1EncApp -i stdin -b talk.ivf",
    "compress photo.jpg -o photo.webp",
    "compress archive/ -o small/ --cluster tls://scheduler:8786",
)


@shared_options
def compress(
    inputs: common.Inputs,
    output: Annotated[str | None, common.output_option("NAME.compressed.EXT")] = None,
    strength: Annotated[
        float,
        typer.Option(
            metavar="S",
            help=f"How much of the background to give up, from 0 (none) to {MAX_STRENGTH}.",
        ),
    ] = Compression.strength,
    method: Annotated[
        Method | None,
        typer.Option(
            metavar="roi|filter",
            help="roi sets the quantiser block by block, and is the default for H.264 and HEVC. "
            "filter smooths the background, for any encoder; with -o - it writes Y4M to stdout.",
        ),
    ] = None,
    lossless: Annotated[
        bool, typer.Option("--lossless", help="Filter, then lose nothing more: for an upload.")
    ] = False,
    quality: Annotated[
        int | None, typer.Option(metavar="Q", help="A still's quality, from 1 to 100.")
    ] = None,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Score it against a plain encode, and picture the two."),
    ] = False,
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Make videos or stills smaller, and keep their subjects sharp."""

    def show_more(report: CompressReport | BatchReport) -> None:
        if isinstance(report, BatchReport):
            show_total_sizes(report, quiet=quiet)
        else:
            show_sizes(report, quiet=quiet)

    run_job(
        "compress",
        inputs,
        output,
        quiet=quiet,
        show_more=show_more,
        strength=strength,
        method=method,
        lossless=lossless,
        quality=quality,
        compare=compare,
        **options,
    )


def show_total_sizes(batch: BatchReport[CompressReport], *, quiet: bool) -> None:
    for report in batch.reports:
        if report.comparison:
            say(report.input, "Compared", "bold")
            _show_comparison(report.comparison)
    if batch.reports and not quiet:
        before = sum(report.input_bytes for report in batch.reports)
        say(_sizes(before, sum(report.output_bytes for report in batch.reports)))


def show_sizes(report: CompressReport, *, quiet: bool) -> None:
    """A comparison was asked for, so it is always shown."""
    if not quiet and report.outputs != (STANDARD_OUTPUT,):
        settings = [report.method, report.codec]
        settings += [] if report.crf is None else [f"CRF {report.crf:g}"]
        settings += [] if report.quality is None else [f"quality {report.quality}"]
        say(f"{_sizes(report.input_bytes, report.output_bytes)} ({', '.join(settings)})")
    if report.comparison:
        _show_comparison(report.comparison)


def _sizes(before_bytes: int, after_bytes: int) -> str:
    change = _change(1 - after_bytes / before_bytes)
    return f"{decimal(before_bytes)} to {decimal(after_bytes)}, {change}"


def _change(saving: float) -> str:
    digits = 1 if abs(saving) < 0.1 or saving > 0.99 else 0
    return f"{abs(saving):.{digits}%} {'smaller' if saving > 0 else 'larger'}"


def _show_comparison(comparison: Comparison) -> None:
    heads = "bytes", "PSNR inside", "PSNR outside", "VMAF"
    columns = (Column(head, justify="right") for head in heads)
    table = Table("", *columns, box=None, header_style="dim", pad_edge=False)
    for name, scores in {"plain": comparison.plain, "salstream": comparison.compressed}.items():
        decibels = scores.psnr_inside_db, scores.psnr_outside_db
        table.add_row(
            name,
            f"{scores.size_bytes:,}",
            *("-" if value is None else f"{value:.2f} dB" for value in decibels),
            "-" if scores.vmaf is None else f"{scores.vmaf:.1f}",
        )
    console.print(table)
    region = f"The region is {comparison.region_share:.0%} of the picture."
    say(f"{_change(comparison.saving)} than the plain encode. {region}")
