"""The options that commands share, declared once. Each arrives as the library's own keyword."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from salstream.settings.detection import Detection, Seeds
from salstream.settings.views import View

type Group = tuple[inspect.Parameter, ...]

# Paths stay strings, because `Path` would respell them in messages.
Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT", help="Videos, still images or folders of them.")
]
Dataset = Annotated[
    str,
    typer.Argument(
        metavar="DATASET",
        help="A folder with images/ and masks/, or with clips that each have a folder of masks.",
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", metavar="", help="Replace an output that exists.")
]
Quiet = Annotated[
    bool,
    typer.Option(
        "--quiet",
        "-q",
        metavar="",
        help="Print only errors and losses.",
        rich_help_panel="Reporting",
    ),
]
ViewOption = Annotated[
    View,
    typer.Option(
        metavar="VIEW",
        help="How to show the map: heatmap, spotlight, outline, blur (the background), map (grey "
        "and exact), cutout (alpha), superpixels or stages.",
    ),
]


def output_option(default: str) -> Any:
    """`-o`, for `Annotated[str | None, ...]`. `default` says where the result goes without it."""
    text = (
        "Where to write: a file, whose extension picks the format, or for several inputs a folder "
        f"that mirrors them. Default: {default}, beside each input."
    )
    return typer.Option("--output", "-o", metavar="OUT", help=text)


def examples(*commands: str) -> str:
    """The closing part of a command's help."""
    return "\n".join(["[bold]Examples[/]", *(f"salstream {line}" for line in commands)])


def shared[Command: Callable[..., None]](*groups: Group) -> Callable[[Command], Command]:
    """Give a command the options of `groups`, which it receives in its `**options`."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        added = [option for group in groups for option in group]
        # Help panels come in the order of their first options, and reporting belongs last.
        ordered = sorted([*own, *added], key=lambda parameter: parameter.name == "quiet")
        command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in ordered]
        )
        return command

    return decorate


def hide_types(program: Any) -> None:
    """Typer's help gives a type such as <bool> to every argument and flag, its own included."""
    for command in (program, *program.commands.values()):
        context = typer.Context(command, **program.context_settings)
        for parameter in command.get_params(context):
            if parameter.param_type_name == "argument" or parameter.is_flag:
                parameter.display_type_rich = lambda ctx: None


def group(panel: str, **options: tuple[Any, Any, str, str]) -> Group:
    """Each option is given as (type, default, metavar, help)."""
    parameters = []
    for name, (kind, default, metavar, text) in options.items():
        flag = name.replace("_", "-")
        flags = f"--{flag}/--no-{flag}" if default is True else f"--{flag}"
        option = typer.Option(default, flags, metavar=metavar, help=text, rich_help_panel=panel)
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind)
        )
    return tuple(parameters)


DETECTION = group(
    "Detection",
    seeds=(
        Seeds,
        Detection.seeds,
        "CUE",
        "What picks the seeds: learned (a small network and motion), motion (no trained weights) "
        "or boundary (the BIP paper's).",
    ),
    refine=(bool, Detection.refine, "", "Sharpen the map with GWB."),
    reuse=(bool, Detection.reuse, "", "Carry state between frames, or take each on its own."),
    model=(str | None, None, "FILE.onnx", "Your own saliency network, as the seed cue."),
    similarity=(str | None, None, "FILE", "Your own weights for GWB's region similarity."),
)
SPAN = group(
    "Part of a video",
    start=(str | None, None, "TIME", "Where to begin, in seconds or as HH:MM:SS.mmm."),
    end=(str | None, None, "TIME", "Where to stop, in the same form."),
)
ENCODING = group(
    "Encoding",
    codec=(str | None, None, "NAME", "Video codec, such as h264, hevc, vp9 or av1."),
    crf=(float | None, None, "N", "Quality: lower is better and larger."),
    bitrate=(str | None, None, "RATE", "A bit rate instead of a quality, such as 2.5M."),
    preset=(str | None, None, "NAME", "Encoder speed, from ultrafast to veryslow."),
    overwrite=(bool, False, "", "Replace an output that exists."),
    keep_location=(bool, False, "", "Keep the input's GPS tags."),
)
BATCH = group(
    "Batches",
    jobs=(int | None, None, "N", "How many files at once. Default: one for each core."),
    cluster=(str | None, None, "ADDRESS", "Run on this Dask scheduler's workers instead."),
)
STATS = group(
    "Reporting",
    stats=(str | None, None, "FILE.json", "Write frame counts and the time of each stage."),
)
