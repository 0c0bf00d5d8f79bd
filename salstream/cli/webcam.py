"""`salstream webcam`."""

from typing import Annotated, Any

import typer

from salstream.cli import options as common
from salstream.cli.dashboard import live_display
from salstream.cli.display import show_report
from salstream.cli.exits import ExitCode
from salstream.cli.terminal import say
from salstream.settings.live import DEFAULT_ZOOM, Capture

EXAMPLES = common.examples(
    "webcam",
    "webcam --view blur --follow --virtual-camera",
    "webcam C920 --size 1080p --view spotlight --record talk.mp4",
    "webcam rtsp://camera.local/live --no-window --duration 1:00 --stats run.json",
)

SOURCE = common.group(
    "Source",
    size=(str | None, None, "WxH", "The camera size to ask for. Default: 1280x720."),
    fps=(float | None, None, "N", "The camera rate to ask for. Default: 30."),
    timeout=(float, Capture.timeout_s, "SECONDS", "Reconnect to a stream silent for this long."),
    loop=(bool, False, "", "Start a video file again when it ends."),
    duration=(str | None, None, "TIME", "Stop this long after the first frame."),
)
OUTPUT = common.group(
    "Output",
    window=(bool, True, "", "Show a preview. Press h in it for the keys."),
    mirror=(bool, True, "", "Mirror the preview. Nothing else ever is."),
    record=(str | None, None, "FILE", "Record to .mp4, .mkv, .mov, .webm or .ts."),
    virtual_camera=(bool, False, "", "Offer the result to other programs as a camera."),
    virtual_device=(str | None, None, "DEVICE", "Which virtual camera. Default: the first free."),
)
FRAMING = common.group(
    "Framing",
    follow=(bool, False, "", "Crop to the subject and follow it."),
    aspect=(str | None, None, "W:H", "The shape to follow in. Default: the source's own."),
    zoom=(float | None, None, "N", f"How close. Default: {DEFAULT_ZOOM}, or 1 with --aspect."),
)


@common.shared(
    SOURCE, OUTPUT, FRAMING, common.DETECTION, common.SPAN, common.ENCODING, common.STATS
)
def webcam(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE]",
            help="A camera's index, name or path, a stream's URL, or a video to play at its own "
            "pace. Default: the first camera.",
        ),
    ] = None,
    view: common.ViewOption = "heatmap",
    quiet: common.Quiet = False,
    **options: Any,
) -> None:
    """Show, record or send on what stands out, live."""
    options["virtual_camera"] = options.pop("virtual_device") or options["virtual_camera"]
    try:
        with live_display(quiet=quiet) as progress:
            from salstream.pipeline.live import session

            report = session.webcam(source, view=view, progress=progress, notify=_note, **options)
    except KeyboardInterrupt:  # a normal end, even before the first frame
        return
    show_report(report, quiet=quiet)
    if not quiet and (latency := report.stats.latency):
        delay = f"latency {latency.median_ms:.1f} ms (p95 {latency.p95_ms:.1f} ms)"
        say(f"{report.mode}; {delay}; {report.cpu:.0%} of a core")
    if report.damage:
        raise typer.Exit(ExitCode.DAMAGED)


def _note(line: str) -> None:
    say(line, "Note:", "yellow")
