"""The `webcam` job: a live source in; a window, a recording or a virtual camera out."""

import math
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Unpack

from salstream.errors import UsageError
from salstream.media.live.feed import Feed, Notify, log_notice
from salstream.media.live.paced import PacedFile
from salstream.media.live.sources import LiveSource, file_name, open_feed
from salstream.media.live.window import Window, start_display
from salstream.media.urls import is_url
from salstream.media.writing.atomic import PendingFile
from salstream.pipeline.jobs import check_distinct, stats_file
from salstream.pipeline.live.controls import Controls
from salstream.pipeline.live.detection import LiveDetection, Plan
from salstream.pipeline.live.drawing import Artist
from salstream.pipeline.live.outputs import Outputs
from salstream.pipeline.live.run import Run
from salstream.pipeline.live.status import LiveReport
from salstream.pipeline.reports import OnProgress, Progress, ignore_progress
from salstream.pipeline.timings import Meter
from salstream.settings.encoding import Content, parse_time
from salstream.settings.framing import AspectLike, SizeLike
from salstream.settings.job import Job, JobOptions, PathName
from salstream.settings.live import Capture, Following, camera_size
from salstream.settings.views import View, check_view


def webcam(
    source: LiveSource = None,
    *,
    view: View = "heatmap",
    record: PathName | None = None,
    virtual_camera: bool | str = False,
    window: bool = True,
    mirror: bool = True,
    duration: str | float | None = None,
    size: SizeLike | None = None,
    fps: float | None = None,
    timeout: float = Capture.timeout_s,
    loop: bool = False,
    follow: bool = False,
    aspect: AspectLike | None = None,
    zoom: float | None = None,
    progress: OnProgress = ignore_progress,
    notify: Notify = log_notice,
    **options: Unpack[JobOptions],
) -> LiveReport:
    """Run on a live source until it ends, `duration` is up, or the user quits or presses Ctrl-C.

    `source` is a camera's index, name or path, a URL, or a video to play at its own pace; by
    default the first camera. `virtual_camera` may name the device. `progress` is called on the
    caller's thread, twice a second with a `LiveProgress` once frames flow. `notify` gets a line,
    from any thread, when something needs saying; by default it goes to the `salstream` logger.
    The other keywords are the command line's options.
    """
    check_view(view)
    job, following = Job.from_options(**options), Following.parse(follow, aspect, zoom)
    capture = Capture(None if size is None else camera_size(size), fps, timeout, job.span, loop)
    duration_s = math.inf if duration is None else parse_time(duration)
    if duration_s < 1e-3:
        raise UsageError("the duration must be above zero")
    if window and threading.current_thread() is not threading.main_thread():
        raise UsageError("a window needs the main thread: call webcam there, or with window=False")
    feed = open_feed(source, capture, notify)
    _check_files(source, record, job)

    meter, plan = Meter(), Plan.of(job.detection, view)
    # Keys can change the view in the middle of a recording, and a map's file has no colour.
    content: Content = "map" if view == "map" and record and not _has_display(window) else "picture"
    with ExitStack() as stack:
        outputs = Outputs(record, content, job.encoding, virtual_camera, meter)
        if plan.detection.seeds != job.detection.seeds:
            notify("blur uses learned seeds here, because motion must not unblur anything")
        elif view == "blur" and job.detection.seeds == "boundary":
            notify("boundary seeds leave sharp whatever differs from the border, person or not")
        detection = stack.enter_context(closing(LiveDetection(plan, meter, progress)))
        stack.enter_context(closing(outputs))
        preview = stack.enter_context(closing(Window())) if _has_display(window) else None
        if window and preview is None:
            notify("there is no display, so there is no window: carrying on in the terminal")
        controls = Controls(view, job.detection, mirror)
        run = Run(feed, controls, detection, Artist(following), outputs, preview, meter)
        progress(Progress(f"Opening {feed.name}"))
        with suppress(KeyboardInterrupt):
            run.play(duration_s, progress, notify)
        stats, cpu = meter.stats(), round(run.history.cpu, 3)
    report = LiveReport(
        input=feed.name,
        outputs=tuple(outputs.written),
        stats=stats,
        notes=tuple(outputs.notes),
        damage=_damage(feed),
        mode=str(feed.mode or ""),
        cpu=cpu,
        reconnections=feed.reconnections,
    )
    with stats_file(job.stats, job.encoding.overwrite) as figures:
        figures.update(stats.as_json(), mode=report.mode, cpu=cpu, reconnections=feed.reconnections)
    return report


def _has_display(window: bool) -> bool:
    return window and start_display() is not None


def _check_files(source: LiveSource, record: PathName | None, job: Job) -> None:
    inputs = [file_name(source), job.detection.model, job.detection.similarity]
    check_distinct(inputs, [record, job.stats])
    for name in filter(None, [record, job.stats]):
        if is_url(str(name)):  # not quoted: a streaming service's key is part of the path
            raise UsageError("a recording or stats can go to a file, but not to a URL")
        # Not held for the whole run, or a killed one would leave a temporary file behind.
        PendingFile(name, job.encoding.overwrite, map(Path, filter(None, inputs))).discard()


def _damage(feed: Feed) -> tuple[str, ...]:
    return tuple(feed.file.damage) if isinstance(feed, PacedFile) else ()
