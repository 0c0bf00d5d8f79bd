"""`salstream crop`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from salstream.cli import options as common
from salstream.cli.files import run_job, shared_options
from salstream.cli.terminal import say
from salstream.pipeline.batch.results import BatchReport
from salstream.plurals import counted
from salstream.settings.framing import MAX_ZOOM, Fit

if TYPE_CHECKING:
    from salstream.pipeline.cropping import CropReport

EXAMPLES = common.examples(
    "crop talk.mp4",
    "crop talk.mp4 --aspect 9:16 --aspect 1:1",
    "crop interview.mp4 --fit split --size 1080x1920 -o short.mp4",
    "crop film.mp4 --preview --save-plan plan.json",
    "crop film.mp4 --plan plan.json",
    "crop photo.jpg --size 256x256 -o thumbnail.jpg",
    "crop library/ -o shorts/ --save-plan plans/",
)
_LISTED_DOUBTS = 10
_PLAN = "Plan (for several inputs, each FILE is a folder that mirrors them)"


def _option(panel: str, metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


@shared_options
def crop(
    inputs: common.Inputs,
    output: Annotated[str | None, common.output_option("NAME.9x16.EXT")] = None,
    aspect: Annotated[
        list[str] | None,
        _option("Framing", "W:H", "9:16 (the default), 1x1, 4/5 or 0.8. Repeat it for several."),
    ] = None,
    size: Annotated[
        str | None, _option("Framing", "WxH", "Scale to this size. Default: never enlarge.")
    ] = None,
    zoom: Annotated[
        float | None, _option("Framing", "N", f"Frame more tightly, from 1 to {MAX_ZOOM}.")
    ] = None,
    fit: Annotated[
        Fit | None,
        _option(
            "Framing",
            "HOW",
            "When the subjects do not fit: crop stays with one (the default), pad widens the "
            "window over a blurred surround, and split stacks two.",
        ),
    ] = None,
    plan: Annotated[
        str | None, _option(_PLAN, "FILE.json", "Render a saved plan, with no analysis.")
    ] = None,
    save_plan: Annotated[
        str | None, _option(_PLAN, "FILE.json", "Write the shots and keyframes, to edit.")
    ] = None,
    boxes: Annotated[str | None, _option(_PLAN, "FILE.csv", "Write every frame's window.")] = None,
    preview: Annotated[
        bool, _option(_PLAN, "", "Draw the window on the original instead.", "--preview")
    ] = False,
    no_render: Annotated[
        bool, _option(_PLAN, "", "Write no video: only the plan or the boxes.", "--no-render")
    ] = False,
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Reframe videos or stills around their subjects."""

    def show_more(report: CropReport | BatchReport) -> None:
        if quiet or plan is not None:  # what a saved plan says of itself may predate its edits
            return
        if isinstance(report, BatchReport):
            show_doubtful_files(report)
        else:
            show_plans(report)

    run_job(
        "crop",
        inputs,
        output,
        quiet=quiet,
        show_more=show_more,
        aspect=aspect or None,
        size=size,
        zoom=zoom,
        fit=fit,
        plan=plan,
        save_plan=save_plan,
        boxes=boxes,
        preview=preview,
        render=not no_render,
        **options,
    )


def show_doubtful_files(batch: BatchReport[CropReport]) -> None:
    """The videos with shots that a person should look at, the worst first."""
    doubts = Counter[str]()
    for report in batch.reports:
        videos = (plan for plan in report.plans.values() if plan.end_s)
        doubts[report.input] = max((sum(bool(s.doubt) for s in p.shots) for p in videos), default=0)
    doubtful = (+doubts).most_common()
    for input, shots in doubtful[:_LISTED_DOUBTS]:
        say(f"{input}: {counted(shots, 'doubtful shot')}", "Check", "yellow")
    if more := doubtful[_LISTED_DOUBTS:]:
        say(f'and {counted(len(more), "more file")}: --save-plan marks such shots with "doubt"')


def show_plans(report: CropReport) -> None:
    """How much each aspect keeps, and the shots that a person should look at."""
    for label, plan in report.plans.items():
        facts = ["{}x{}".format(*plan.output_size)]
        if plan.end_s:
            facts.append(counted(len(plan.shots), "shot"))
        facts.append("no subject" if plan.kept is None else f"{plan.kept:.0%} of the saliency kept")
        say(", ".join(facts), label.replace("x", ":"), "bold")
        spans = enumerate(plan.spans(), 1) if plan.end_s else ()
        doubtful = [(number, shot, end_s) for number, (shot, end_s) in spans if shot.doubt]
        for number, shot, end_s in doubtful[:_LISTED_DOUBTS]:
            kept = "" if shot.kept is None else f", {shot.kept:.0%} kept"
            times = f"{_clock(shot.start_s)} to {_clock(end_s)}"
            say(f"shot {number}, {times}: {shot.doubt}{kept}", "  Check", "yellow")
        if more := doubtful[_LISTED_DOUBTS:]:
            say(f'  and {len(more):,} more, which --save-plan marks with "doubt"')


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 2), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"
