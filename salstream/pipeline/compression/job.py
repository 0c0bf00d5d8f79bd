"""`compress`: check the request, and hand it to the job for its kind."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Unpack

from salstream.errors import UsageError
from salstream.media.reading.files import open_source
from salstream.media.writing.atomic import check_output, writing
from salstream.media.writing.writers import default_suffix
from salstream.pipeline.compression.comparison import compare_encodes
from salstream.pipeline.compression.pipe import pipe_video
from salstream.pipeline.compression.report import CompressReport
from salstream.pipeline.compression.still import StillJob, still_suffix
from salstream.pipeline.compression.task import Task
from salstream.pipeline.compression.video import VideoJob
from salstream.pipeline.jobs import check_distinct, output_name
from salstream.pipeline.reports import OnProgress, ignore_progress
from salstream.settings.compression import STANDARD_OUTPUT, Compression, Method
from salstream.settings.job import Job, JobOptions, PathName


def compress(
    input: PathName,
    output: PathName | None = None,
    *,
    strength: float = Compression.strength,
    method: Method | None = None,
    lossless: bool = False,
    quality: int | None = None,
    compare: bool = False,
    progress: OnProgress = ignore_progress,
    **options: Unpack[JobOptions],
) -> CompressReport:
    """`salstream.compress` on one file, in this process."""
    compression = Compression(strength, method, lossless, quality, compare)
    job = Job.from_options(**options)
    encoding, detection = job.encoding, job.detection
    if lossless and (encoding.crf is not None or encoding.bitrate is not None):
        raise UsageError("give either a rate or lossless, not both")
    source = open_source(input, job.span)
    still = source.info.still
    suffix = (
        still_suffix(source, lossless) if still else default_suffix(source, codec=encoding.codec)
    )
    output = output_name(input, output, "compressed", suffix)
    picture = output_name(output, None, "compare", ".png") if compare else None
    check_distinct([input, detection.model, detection.similarity], [output, job.stats, picture])
    task = Task(os.fspath(input), output, source, job, compression, progress)

    if output == STANDARD_OUTPUT and not still:
        if compare:
            raise UsageError("compare needs an encode to score: give a file as the output")
        return pipe_video(task)
    work = StillJob(task) if still else VideoJob(task)
    if picture:
        check_output(Path(picture), encoding.overwrite)
    report = work.run()
    if report.saving <= 0:
        note = (
            f"the output is {report.output_bytes / report.input_bytes:.3g} times the input's size"
        )
        report = replace(report, notes=(*report.notes, f"{note}, at the rate or format asked for"))
    if picture is None:
        return report
    with writing(Path(output)):
        folder = TemporaryDirectory(prefix=".salstream-", dir=Path(output).parent)
    with folder:
        plain = Path(folder.name, "plain" + Path(output).suffix)
        work.plain(plain)
        comparison = compare_encodes(task, plain, picture)
    return replace(report, outputs=(output, picture), comparison=comparison)
