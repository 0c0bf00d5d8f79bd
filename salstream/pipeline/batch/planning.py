"""Turning a request into tasks. Whatever is wrong with the whole of it is refused here."""

# Names stay strings, as typed: `Path` would respell them.
# ruff: noqa: PTH110, PTH112, PTH113, PTH114, PTH116, PTH118, PTH120, PTH202

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from os import PathLike
from pathlib import Path
from tempfile import gettempdir

import salstream
from salstream.errors import (
    InputError,
    MissingInputError,
    OutputError,
    SalstreamError,
    UsageError,
)
from salstream.media.reading.files import is_media
from salstream.media.writing.atomic import check_output
from salstream.media.writing.encoders import CONTAINERS
from salstream.pipeline.batch.commands import Command, glance
from salstream.pipeline.batch.inputs import Found, Item, find_inputs
from salstream.pipeline.batch.layout import Layout, fold
from salstream.pipeline.batch.results import FileResult
from salstream.pipeline.batch.task import Task
from salstream.settings.compression import STANDARD_OUTPUT

_MODELS = ("model", "similarity")


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)  # in the order in which to start them
    settled: list[FileResult] = field(default_factory=list)  # skipped, or failed already
    ignored: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # to make before starting
    homes: set[str] = field(default_factory=set)  # where an earlier run may have staged


def plan_batch(command: Command, inputs: Sequence[str], *, exact: bool) -> Plan:
    """With `exact` there is one input, and its options name files, as for any single job."""
    given = {
        keyword: os.fspath(command.own[keyword])
        for keyword in ("output", *command.writes, *command.reads)
        if isinstance(command.own[keyword], str | PathLike)
    }
    if exact:
        found = Found([Item(inputs[0], Path(inputs[0]).name, named=True)])
        _check_file_output(given.get("output"))
    else:
        _check_folders(command, given)
        found = find_inputs(inputs, given.values(), command.tags)
    if not found.items and not found.failed:
        where = inputs[0] if len(inputs) == 1 else "the inputs"
        raise InputError(f"found no videos or stills in {where}")
    if any(command.options.get(keyword) for keyword in _MODELS):
        salstream.Detector(**vars(command.job.detection))  # a bad model would fail every file

    plan = Plan(settled=found.failed, ignored=found.ignored)
    if not exact:
        plan.folders = [given[name] for name in ("output", *command.writes) if name in given]
    tasks = _tasks(command, found.items, Layout(given, exact=exact), plan.settled)
    _check_distinct(command, found.items, tasks)
    for task in tasks:
        plan.homes.add(task.home)
        try:
            if _has_work(task, command.job.encoding.overwrite, exact):
                plan.tasks.append(task)
            else:
                plan.settled.append(FileResult(task.input))
        except OutputError as error:
            plan.settled.append(FileResult(task.input, error=error))
    # A long video that started last would leave the other workers idle.
    plan.tasks.sort(key=lambda task: 0 if task.still else -task.size_bytes)
    return plan


def _check_file_output(output: str | None) -> None:
    if output is not None and not is_media(Path(output)):
        raise UsageError(f"a worker cannot write to {output}: give a video or an image file")


def _check_folders(command: Command, given: dict[str, str]) -> None:
    for keyword in ("output", *command.writes, *command.reads):
        if command.own[keyword] is None:
            continue
        name = given.get(keyword, "")
        is_file = os.path.lexists(name) or is_media(Path(name)) or name.endswith((".csv", ".json"))
        if name in ("", STANDARD_OUTPUT) or (is_file and not os.path.isdir(name)):
            option = "-o" if keyword == "output" else "--" + keyword.replace("_", "-")
            raise UsageError(f"with several inputs, {option} names a folder, not {name or 'this'}")
        if keyword in command.reads and not os.path.isdir(name):
            raise MissingInputError(f"{name} does not exist")


def _tasks(
    command: Command, items: Iterable[Item], layout: Layout, failed: list[FileResult]
) -> list[Task]:
    """A task for each item, whether or not its outputs exist."""
    sources, tasks = {}, []
    for item in items:
        try:
            source = glance(Path(item.path))
            sources[item] = command.suffixes(source), source.info.still
        except SalstreamError as error:
            failed.append(FileResult(item.path, error=error))
    names = layout.names({item: suffixes for item, (suffixes, _) in sources.items()})
    videos = (names[item].get("output") for item, (_, still) in sources.items() if not still)
    if (video := next(videos, None)) and video.suffix.lower() in CONTAINERS:
        command.check_video_output(video.tagged())  # a bad codec would fail every video

    def wanted(output: str) -> bool:
        return command.job.encoding.overwrite or layout.exact or not os.path.isfile(output)

    for item, (_, still) in sources.items():
        try:
            task = command.task(item, names[item], layout, wanted)
        except SalstreamError as error:
            failed.append(FileResult(item.path, error=error))
            continue
        size_bytes = 0
        with suppress(OSError):
            size_bytes = os.path.getsize(item.path)
        tasks.append(replace(task, home=_home(task, layout), still=still, size_bytes=size_bytes))
    return tasks


def _home(task: Task, layout: Layout) -> str:
    """A folder that exists when the batch starts, on the disk that the main output goes to."""
    if not task.outputs:
        return gettempdir()
    mirror = None if layout.exact else layout.given.get(next(iter(task.writes)))
    return mirror or os.path.dirname(task.outputs[0]) or os.curdir


def _check_distinct(command: Command, items: Iterable[Item], tasks: Sequence[Task]) -> None:
    """No output may be an input or another output, under any spelling or link."""
    read = [item.path for item in items] + [name for t in tasks for name in t.reads.values()]
    read += filter(None, map(command.options.get, _MODELS))
    inputs = {_identity(name) for name in read} - {None}
    written = [(name, task.input) for task in tasks for name in task.outputs]
    written += [(os.fspath(command.job.stats), "--stats")] if command.job.stats else []
    makers: dict[str, str] = {}
    real_folder = cache(os.path.realpath)
    for name, maker in written:
        folder, entry = os.path.split(name)
        place = os.path.join(real_folder(folder), entry)
        place = fold(os.path.realpath(place) if os.path.islink(place) else place)
        if _identity(name) in inputs:
            raise UsageError(f"{name} is an input, so it cannot be an output: choose another place")
        if place in makers:
            raise UsageError(
                f"{makers[place]} and {maker} would both be written to {name}: "
                "give a folder that holds both, or run them into different folders"
            )
        makers[place] = maker


def _identity(name: str | PathLike[str]) -> tuple[int, int] | None:
    try:
        status = os.stat(name)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _has_work(task: Task, overwrite: bool, exact: bool) -> bool:
    """A batch skips an output that exists, where a single job refuses it."""
    for name in task.outputs:
        if exact or os.path.exists(name):
            check_output(Path(name), overwrite or not exact)
    return overwrite or not task.outputs or not all(map(os.path.isfile, task.outputs))
