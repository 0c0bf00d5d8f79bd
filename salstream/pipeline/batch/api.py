"""`annotate`, `crop` and `compress` as the package offers them: on one file, or on many."""

import os
from collections.abc import Iterable
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import Any

from salstream.errors import OutputError, UsageError
from salstream.pipeline.batch.task import job_named
from salstream.pipeline.reports import OnProgress, Report, ignore_progress
from salstream.settings.compression import STANDARD_OUTPUT
from salstream.settings.job import PathName, Placement

Inputs = PathName | Iterable[PathName]

_ON_MANY = """

    One file gives its own report, and a failure is raised. A folder, or a list of files and
    folders, is a batch: `output` is a folder that mirrors them, outputs that exist are skipped,
    and the `BatchReport` lists the failures in `.failed`.

    jobs: how many files at once. By default, one local process for each core.
    cluster: the address of a Dask scheduler whose workers share this file system.
    executor: any `concurrent.futures` executor to use instead. It is left running.
    progress: called on this thread; an exception from it cancels the work.
    """


def annotate(input: Inputs, output: PathName | None = None, **options: Any) -> Any:
    """Write a view of the saliency of videos or stills, by default to NAME.saliency.EXT.

    Keywords are the command line's options, such as `view` and `prior`."""
    return _run("annotate", input, output, **options)


def crop(input: Inputs, output: PathName | None = None, **options: Any) -> Any:
    """Reframe videos or stills around their subjects, by default to NAME.9x16.EXT.

    Keywords are the command line's options, such as `aspect`, `plan` and `boxes`."""
    return _run("crop", input, output, **options)


def compress(input: Inputs, output: PathName | None = None, **options: Any) -> Any:
    """Make videos or stills smaller with their subjects sharp, by default as NAME.compressed.EXT.

    Keywords are the command line's options, such as `strength` and `method`."""
    return _run("compress", input, output, **options)


for _function in (annotate, crop, compress):
    _function.__doc__ = f"{_function.__doc__}{_ON_MANY}"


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
    from salstream.media.files import is_media

    text, path = os.fspath(name), Path(name)
    if text in ("", STANDARD_OUTPUT):
        return False
    exists = os.path.isdir(name) and not is_media(path)  # noqa: PTH112
    return exists or not path.suffix or text.endswith(("/", os.sep))


def _inside(folder: str, input: str, command: str, options: dict[str, Any]) -> str:
    """One file goes where a batch would put it, as a pattern can match one file or many.

    But a video is annotated into the folder itself, as numbered frames.
    """
    from salstream.media.atomic import writing
    from salstream.pipeline.batch.commands import COMMANDS, glance

    source = glance(Path(input))
    if command == "annotate" and not source.info.still:
        return folder
    suffix = COMMANDS[command](options | {"output": folder}).suffixes(source)["output"]
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    return str(Path(folder, Path(input).stem + suffix))
