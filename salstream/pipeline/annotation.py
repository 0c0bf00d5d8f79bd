"""The `annotate` job: one video or still in, a view of its saliency out."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Unpack

from salstream.effects.views import content_of, draw
from salstream.media.reading.files import open_source
from salstream.media.writing.writers import default_suffix, open_writer
from salstream.pipeline.analysis import Analyser, ready_detector
from salstream.pipeline.jobs import check_distinct, file_pass, metered, output_name
from salstream.pipeline.priors import open_priors
from salstream.pipeline.reports import OnProgress, Report, ignore_progress
from salstream.settings.job import Job, JobOptions, PathName
from salstream.settings.views import View, check_view


def annotate(
    input: PathName,
    output: PathName | None = None,
    *,
    view: View = "heatmap",
    prior: PathName | None = None,
    progress: OnProgress = ignore_progress,
    **options: Unpack[JobOptions],
) -> Report:
    """`salstream.annotate` on one file, in this process."""
    check_view(view)
    job = Job.from_options(**options)
    detection, content = job.detection, content_of(view)
    if view == "stages" or prior is not None:
        detection = replace(detection, refine=True)
    source = open_source(input, job.span)
    suffix = default_suffix(source, content, job.encoding.codec)
    output = output_name(input, output, "saliency", suffix)
    check_distinct([input, prior, detection.model, detection.similarity], [output, job.stats])

    with ExitStack() as stack:
        meter = stack.enter_context(metered(job.stats, job.encoding.overwrite))
        writer = stack.enter_context(open_writer(output, source, job.encoding, content))
        priors = None if prior is None else stack.enter_context(open_priors(prior, job.span))
        detector = ready_detector(detection, view, still=source.info.still, progress=progress)
        analyser = Analyser(detector, meter, priors)
        frames = file_pass(source, analyser, meter=meter, phase="Annotating", progress=progress)
        for each in stack.enter_context(frames):
            with meter.stage("draw"):
                picture = draw(view, each.frame, each.saliency, each.small_rgb)
            with meter.stage("encode"):
                writer.write(picture)
    return Report(
        input=os.fspath(input),
        outputs=(output,),
        stats=meter.stats(),
        notes=tuple(writer.notes),
        damage=tuple(source.damage),
    )
