"""Filtering a video for another program to encode."""

import sys
from contextlib import ExitStack

from salstream.errors import UsageError
from salstream.media.reading.video_reader import VideoSource
from salstream.media.writing.y4m import Y4mPipe
from salstream.pipeline.compression.report import CompressReport
from salstream.pipeline.compression.task import Task
from salstream.pipeline.compression.treatment import Treatment
from salstream.pipeline.jobs import file_pass, metered
from salstream.settings.compression import STANDARD_OUTPUT


def pipe_video(task: Task) -> CompressReport:
    """Filter the video and send it to standard output."""
    source, encoding = task.source, task.job.encoding
    assert isinstance(source, VideoSource)
    method, notes = task.choose_method("Y4M holds only pixels")
    if (encoding.codec, encoding.crf, encoding.bitrate, encoding.preset) != (None,) * 4:
        raise UsageError("Y4M is not encoded: give the codec and rate to the program that reads it")
    if sys.stdout.isatty():
        raise UsageError("-o - writes raw video: pipe it into an encoder")
    with ExitStack() as stack:
        meter = stack.enter_context(metered(task.job.stats, encoding.overwrite))
        writer = stack.enter_context(Y4mPipe(sys.stdout.buffer, source.info.rate))
        treatment = Treatment(method, task.compression.strength, meter, writer.prepare)
        steps = treatment.steps(task)
        frames = file_pass(source, *steps, meter=meter, phase="Filtering", progress=task.progress)
        for treated in stack.enter_context(frames):
            with meter.stage("write"):
                writer.write(treated.picture)
    return CompressReport(
        input=task.input,
        outputs=(STANDARD_OUTPUT,),
        stats=meter.stats(),
        notes=(*notes, *treatment.notes, *writer.notes),
        damage=tuple(source.damage),
        method=method,
        codec="rawvideo",
        input_bytes=source.path.stat().st_size,
        output_bytes=writer.pixel_bytes,
    )
