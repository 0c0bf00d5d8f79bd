"""`annotate`, `crop` and `compress` as the package offers them: on one file, or on many.

A type checker cannot tell a folder from a file. It takes one name for a file, and a list for a
batch. Nothing heavy is loaded until a job runs.
"""

# A string is an iterable of strings too, but it is always taken for one name.
# mypy: disable-error-code="overload-overlap"

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

from salstream.errors import OutputError, UsageError
from salstream.pipeline.batch.results import BatchReport
from salstream.pipeline.batch.task import job_named
from salstream.pipeline.reports import OnProgress, Report, ignore_progress
from salstream.settings.compression import STANDARD_OUTPUT, Method
from salstream.settings.framing import AspectLike, Fit, SizeLike
from salstream.settings.job import JobOptions, PathName, Placement
from salstream.settings.views import View

if TYPE_CHECKING:
    from salstream.effects.framing.plan import CropPlan
    from salstream.pipeline.compression import CompressReport
    from salstream.pipeline.cropping import CropReport

type Inputs = PathName | Iterable[PathName]


class RunOptions(JobOptions, total=False):
    jobs: int | None
    cluster: str | None
    executor: Executor | None
    progress: OnProgress


class AnnotateOptions(RunOptions, total=False):
    view: View
    prior: PathName | None


class CropOptions(RunOptions, total=False):
    aspect: AspectLike | Sequence[AspectLike] | None
    size: SizeLike | None
    zoom: float | None
    fit: Fit | None
    plan: CropPlan | PathName | None
    save_plan: PathName | None
    boxes: PathName | None
    preview: bool
    render: bool


class CompressOptions(RunOptions, total=False):
    strength: float
    method: Method | None
    lossless: bool
    quality: int | None
    compare: bool


@overload
def annotate(
    input: PathName, output: PathName | None = None, **options: Unpack[AnnotateOptions]
) -> Report: ...
@overload
def annotate(
    input: Iterable[PathName], output: PathName | None = None, **options: Unpack[AnnotateOptions]
) -> BatchReport[Report]: ...
def annotate(input: Inputs, output: PathName | None = None, **options: Any) -> Report:
    """Write a view of the saliency of videos or stills, by default to NAME.saliency.EXT.

    One file gives its own report, and a failure is raised. A folder, or a list of files and
    folders, is a batch: `output` is a folder that mirrors them, outputs that exist are skipped,
    and the `BatchReport` lists the failures in `.failed`.

    prior: another detector's maps, for GWB to refine: an image, a folder or a grey video.
    jobs: how many files at once. By default, one local process for each core.
    cluster: the address of a Dask scheduler whose workers share this file system.
    executor: any `concurrent.futures` executor to use instead. It is left running.
    progress: called on this thread; an exception from it cancels the work.

    The other keywords are the command line's options.
    """
    return _run("annotate", input, output, **options)


@overload
def crop(
    input: PathName, output: PathName | None = None, **options: Unpack[CropOptions]
) -> CropReport: ...
@overload
def crop(
    input: Iterable[PathName], output: PathName | None = None, **options: Unpack[CropOptions]
) -> BatchReport[CropReport]: ...
def crop(input: Inputs, output: PathName | None = None, **options: Any) -> Report:
    """Reframe videos or stills around their subjects, by default to NAME.9x16.EXT.

    aspect: `9:16` by default. With a list, each of the files named gets `.9x16` and so on.
    plan: a `CropPlan` or its file, to render with no analysis.
    render: False writes no video or still. The report holds the plans either way.

    The other keywords are the command line's options. Batches are as for `annotate`.
    """
    return _run("crop", input, output, **options)


@overload
def compress(
    input: PathName, output: PathName | None = None, **options: Unpack[CompressOptions]
) -> CompressReport: ...
@overload
def compress(
    input: Iterable[PathName], output: PathName | None = None, **options: Unpack[CompressOptions]
) -> BatchReport[CompressReport]: ...
def compress(input: Inputs, output: PathName | None = None, **options: Any) -> Report:
    """Make videos or stills smaller with their subjects sharp, by default as NAME.compressed.EXT.

    strength: how much of the background is given up, from 0 (none) to 3.
    method: `roi` sets the encoder's quantiser block by block; `filter` smooths the background
        first. Without one, it is `roi` where the encoder allows, and otherwise `filter`.
    lossless: filter, then lose nothing more. An `output` of "-" sends Y4M to standard output.
    quality: of a still, from 1 to 100.
    compare: also score a plain encode, and write the two side by side as OUTPUT.compare.png.

    Unless a rate is given, one is chosen at which the file shrinks. If there is none, nothing is
    written and `CannotShrinkError` is raised. The other keywords are the command line's options.
    Batches are as for `annotate`.
    """
    return _run("compress", input, output, **options)


def _run(
    command: str,
    input: Inputs,
    output: PathName | None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    executor: Executor | None = None,
    progress: OnProgress = ignore_progress,
    **options: Any,
) -> Report:
    placement = Placement(jobs, cluster, executor)
    if not isinstance(input, str | PathLike):
        names, one_file = [os.fspath(each) for each in input], False
    else:
        names, one_file = [os.fspath(input)], not os.path.isdir(input)  # noqa: PTH112
    if not names:
        raise UsageError("give at least one input")
    if one_file and output is not None and _is_folder(output):
        output = _inside(os.fspath(output), names[0], command, options)
    if one_file and cluster is None and executor is None:
        return job_named(command)(input, output, progress=progress, **options)

    from salstream.pipeline.batch.job import run_batch

    options["output"] = output
    batch = run_batch(command, names, options, placement, progress, exact=one_file)
    if not one_file:
        return batch
    (result,) = batch.files
    if result.report is None:
        raise result.error or OutputError(f"the output of {names[0]} was written by another run")
    return result.report


def _is_folder(name: PathName) -> bool:
    from salstream.media.reading.files import is_media

    text, path = os.fspath(name), Path(name)
    if text in ("", STANDARD_OUTPUT):
        return False
    exists = os.path.isdir(name) and not is_media(path)  # noqa: PTH112
    return exists or not path.suffix or text.endswith(("/", os.sep))


def _inside(folder: str, input: str, command: str, options: dict[str, Any]) -> str:
    """One file goes where a batch would put it, as a pattern can match one file or many.

    But a video is annotated into the folder itself, as numbered frames.
    """
    from salstream.media.writing.atomic import writing
    from salstream.pipeline.batch.commands import COMMANDS, glance

    source = glance(Path(input))
    if command == "annotate" and not source.info.still:
        return folder
    suffix = COMMANDS[command](options | {"output": folder}).suffixes(source)["output"]
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    return str(Path(folder, Path(input).stem + suffix))
