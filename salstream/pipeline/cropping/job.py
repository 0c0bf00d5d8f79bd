"""`crop`: plan in one pass, or take a saved plan, and render it in another."""

import os
from array import array
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from salstream.effects.framing.plan import CropPlan
from salstream.effects.framing.plan_file import to_text
from salstream.effects.framing.preview import draw_windows
from salstream.effects.framing.render import render
from salstream.media.frame import Frame
from salstream.media.picture import Picture
from salstream.media.reading.files import open_source
from salstream.media.reading.source import Source
from salstream.media.writing.atomic import PendingFile, writing
from salstream.media.writing.sink import Writer
from salstream.media.writing.writers import default_suffix, open_writer
from salstream.pipeline.cropping import matching
from salstream.pipeline.cropping.boxes import write_boxes
from salstream.pipeline.jobs import check_distinct, file_pass, metered, output_name
from salstream.pipeline.reports import OnProgress, Report, ignore_progress
from salstream.pipeline.timings import Meter
from salstream.settings.framing import (
    AspectLike,
    Fit,
    Framing,
    SizeLike,
    check_rendering,
    parse_framings,
)
from salstream.settings.job import Job, JobOptions, PathName


@dataclass(frozen=True, kw_only=True)
class CropReport(Report):
    plans: dict[str, CropPlan]  # by aspect, such as "9x16"

    @property
    def plan(self) -> CropPlan:
        """The plan of the first aspect."""
        return next(iter(self.plans.values()))


def crop(
    input: PathName,
    output: PathName | None = None,
    *,
    aspect: AspectLike | Sequence[AspectLike] | None = None,
    size: SizeLike | None = None,
    zoom: float | None = None,
    fit: Fit | None = None,
    plan: CropPlan | PathName | None = None,
    save_plan: PathName | None = None,
    boxes: PathName | None = None,
    preview: bool = False,
    render: bool = True,
    progress: OnProgress = ignore_progress,
    **options: Unpack[JobOptions],
) -> CropReport:
    """Reframe a video or a still around its subject, by default to NAME.9x16.EXT.

    aspect: `9:16` by default. With a list, each of the files named gets `.9x16` and so on.
    size: the output's width and height. Without it, the window's own pixels are kept.
    zoom: how many times smaller than the largest possible the window is.
    fit: `crop` commits to one subject; `pad` and `split` keep two.
    plan: a `CropPlan` or its file, to render with no analysis.
    save_plan, boxes: files for the plan as JSON, and for every frame's window as CSV.
    preview: draw the window on the original, and do not crop.
    render: False writes no video or still. The report holds the plans either way.

    The other keywords are the command line's options.
    """
    job = Job.from_options(**options)
    framings = parse_framings(aspect, size, zoom, fit)
    check_rendering(render, output, preview)
    inputs = [input, job.detection.model, job.detection.similarity]
    notes = []
    if plan is None:
        source = open_source(input, job.span)
        matching.check_framings(framings, source)
        labels = [framing.aspect.label for framing in framings]
    else:
        if not isinstance(plan, CropPlan):
            inputs.append(plan)
            plan = CropPlan.load(plan)
        start_s = None if options.get("start") is None else job.span.start_s
        end_s = None if options.get("end") is None else job.span.end_s
        job = replace(job, span=matching.planned_span(plan, start_s, end_s))
        source = open_source(input, job.span)
        asked = [] if aspect is None and size is None else framings
        matching.check_plan(plan, source, asked)
        plan = replace(plan, output_size=framings[0].size or plan.output_size)
        labels = [asked[0].aspect.label if asked else matching.label_of(plan.output_size)]
        if zoom is not None or fit is not None:
            notes.append("zoom and fit were not used: the plan sets the windows")

    suffix = default_suffix(source, codec=job.encoding.codec)
    tags = [f"{label}.preview" if preview else label for label in labels]
    videos = _per_aspect(output, labels) or [output_name(input, None, tag, suffix) for tag in tags]
    names = _Names(
        videos if render else [], _per_aspect(save_plan, labels), _per_aspect(boxes, labels)
    )
    check_distinct(inputs, [*names.all, job.stats])
    with metered(job.stats, job.encoding.overwrite) as meter:
        run = _Run(source, job, names, meter, progress, preview)
        plans = run.run(framings, plan)
    return CropReport(
        input=os.fspath(input),
        outputs=names.all,
        stats=meter.stats(),
        notes=tuple(dict.fromkeys(notes + [note for each in run.writers for note in each.notes])),
        damage=tuple(source.damage),
        plans=dict(zip(labels, plans, strict=True)),
    )


def _per_aspect(name: PathName | None, labels: list[str]) -> list[str]:
    if name is None:
        return []
    if len(labels) == 1:
        return [os.fspath(name)]
    stem = os.fspath(name).rstrip("/" + os.sep)
    if stem != os.fspath(name) or not Path(name).suffix:  # a folder of frames
        return [f"{stem}-{label}" for label in labels]
    return [output_name(name, None, label, Path(name).suffix) for label in labels]


@dataclass(frozen=True)
class _Names:
    """Each list has a name for every aspect, or is empty."""

    videos: list[str]
    plans: list[str]
    boxes: list[str]

    @property
    def all(self) -> tuple[str, ...]:
        return *self.videos, *self.plans, *self.boxes


class _SecondPass(Meter):
    """Counts its frames apart, so that none counts twice, and shares its timings."""

    def __init__(self, job_meter: Meter) -> None:
        super().__init__()
        self._job_meter = job_meter

    def add_stages(self, durations_ms: Mapping[str, float]) -> None:
        super().add_stages(durations_ms)
        self._job_meter.add_stages(durations_ms)


@dataclass
class _Run:
    source: Source
    job: Job
    names: _Names
    meter: Meter
    progress: OnProgress
    preview: bool
    writers: Sequence[Writer] = ()

    def run(self, framings: list[Framing], saved: CropPlan | None) -> list[CropPlan]:
        """Every output is reserved before any work, and none appears unless all went well."""
        source, names, encoding = self.source, self.names, self.job.encoding
        with ExitStack() as stack:
            temporaries = {
                name: stack.enter_context(PendingFile(name, encoding.overwrite, [source.path]))
                for name in names.plans + names.boxes
            }
            self.writers = [
                stack.enter_context(open_writer(name, source, encoding)) for name in names.videos
            ]
            plans, times_s = ([saved], ()) if saved else self._analyse(framings)
            if self.writers or (saved and names.boxes):
                times_s = self._render(plans, self.meter if saved else _SecondPass(self.meter))
            for name, plan in zip(names.plans, plans, strict=False):
                with writing(name):
                    temporaries[name].write_text(to_text(plan), encoding="utf-8")
            for name, plan in zip(names.boxes, plans, strict=False):
                with writing(name):
                    write_boxes(temporaries[name], plan, times_s)
        return plans

    def _analyse(self, framings: list[Framing]) -> tuple[list[CropPlan], Sequence[float]]:
        from salstream.pipeline.cropping.survey import survey  # a saved plan needs no numba

        source, job = self.source, self.job
        plans, times_s = survey(source, framings, job.detection, self.meter, self.progress)
        mark = matching.fingerprint(source.path)
        return [replace(plan, fingerprint=mark, part=job.span) for plan in plans], times_s

    def _render(self, plans: list[CropPlan], meter: Meter) -> Sequence[float]:
        """Gives the time of every frame."""

        def reframe(frame: Frame) -> tuple[float, list[Picture]]:
            with meter.stage("crop"):
                return frame.time, self._pictures(frame, plans) if self.writers else []

        times_s = array("d")
        phase = "Cropping" if self.writers else "Reading"
        with file_pass(
            self.source, reframe, meter=meter, phase=phase, progress=self.progress
        ) as frames:
            for time_s, pictures in frames:
                times_s.append(time_s)
                with meter.stage("encode"):
                    for writer, picture in zip(self.writers, pictures, strict=True):
                        writer.write(picture)
        return times_s

    def _pictures(self, frame: Frame, plans: list[CropPlan]) -> list[Picture]:
        if self.preview:
            return [draw_windows(frame.canvas(), plan.windows_at(frame.time)) for plan in plans]
        picture = frame.picture()
        return [render(picture, plan.windows_at(frame.time), plan.output_size) for plan in plans]
