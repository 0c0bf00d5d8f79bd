"""The worker's side: one file's job, written into a staging folder.

The folder is also the only channel that every executor has in common. The worker leaves its
progress there, and stops when it finds the folder gone.
"""

import json
import os
import pickle
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass, replace
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import Any

import salstream
from salstream.errors import SalstreamError, WorkerError
from salstream.pipeline.reports import OnProgress, Progress, Report
from salstream.pipeline.timings import Stats

PROGRESS_EVERY_S = 0.25
_MODULES = {"annotate": "annotation", "crop": "cropping", "compress": "compression"}
_ATTEMPTS = 2  # fewer than Dask allows a task that merely waits on the workers that die
_PROGRESS = "progress.json"


@dataclass(frozen=True)
class Task:
    """One file's job. Names are as the user would spell them."""

    command: str
    input: str
    outputs: tuple[str, ...]  # in the order of the job's report
    writes: dict[str, str]  # by keyword, what a single job would be given to make `outputs`
    reads: dict[str, str]  # by keyword, this input's own plan or prior
    changes: dict[str, Any] = field(default_factory=dict)  # to the batch's options
    home: str = ""  # the folder that holds its staging folder
    still: bool = False
    size_bytes: int = 0


@dataclass(frozen=True)
class Order:
    """A task with all that another machine needs to do it."""

    task: Task
    options: Mapping[str, Any]
    folder: str  # the caller's working folder
    slot: str  # this task's staging folder
    threads: int  # for each codec; 0 for every core
    caller: int = field(default_factory=os.getpid)


@dataclass(frozen=True)
class Staged:
    report: Report  # as it will read once the files have their names
    files: tuple[str, ...]  # one for each of the task's outputs


def job_named(command: str) -> Callable[..., Report]:
    """A command's job on one file. It is loaded on first use, because that takes a second."""
    return getattr(import_module(f"salstream.pipeline.{_MODULES[command]}"), command)


def perform(version: str, pickled_order: bytes) -> Staged | SalstreamError:
    """What an executor is given. Every version must take these two arguments, to name itself."""
    if version != salstream.__version__:
        return WorkerError(f"{_worker()} has salstream {salstream.__version__}, not {version}")
    order: Order = pickle.loads(pickled_order)
    spellings: dict[str, str] = {}
    try:
        return _stage(order, spellings)
    except SalstreamError as error:
        return _plain_kind(error)(_respelled(str(error), spellings))
    except Exception as error:  # it may not survive pickling, and it must cost only this file
        reason = _respelled(one_line(error), spellings)
        return WorkerError(f"{type(error).__name__} on {_worker()}: {reason}")


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:400] or type(error).__name__


def _plain_kind(error: SalstreamError) -> type[SalstreamError]:
    """The nearest of the public classes, which all take one message."""
    return next(kind for kind in type(error).mro() if kind.__module__ == "salstream.errors")


def _stage(order: Order, spellings: dict[str, str]) -> Staged:
    """Fills `spellings` with the user's name for each path that the job is given."""
    from salstream.pipeline.jobs import limited_threads

    task, options = order.task, {**order.options, **order.task.changes}
    models = {name: options[name] for name in ("model", "similarity") if options.get(name)}
    for keyword, name in {"input": task.input, **task.reads, **models}.items():
        path = Path(order.folder, name)
        if not path.exists():
            raise WorkerError(f"{_worker()} cannot see {path}")
        options[keyword], spellings[str(path)] = path, os.fspath(name)
    attempt = _begin_attempt(Path(order.slot))
    for keyword, name in task.writes.items():
        folder, entry = attempt, Path(name).name
        if keyword != "output":  # side files in other folders could have the output's name
            (folder := attempt / keyword).mkdir()
        options[keyword], spellings[f"{folder}{os.sep}"] = folder / entry, name.removesuffix(entry)
    if os.getpid() != order.caller:
        import cv2

        cv2.setNumThreads(1)
    with limited_threads(order.threads):
        report = job_named(task.command)(**options, progress=_reporter(Path(order.slot)))
    spellings |= zip(report.outputs, task.outputs, strict=True)
    return Staged(_respelled(report, spellings), report.outputs)


def _begin_attempt(slot: Path) -> Path:
    """A new folder. Dask hands on a dead worker's task, so an earlier attempt may have its own."""
    for number in range(_ATTEMPTS):
        try:
            (attempt := slot / str(number)).mkdir()
        except FileExistsError:
            continue
        except FileNotFoundError:
            raise WorkerError(f"{_worker()} cannot see the files in {slot.parent.parent}") from None
        except OSError as error:
            raise WorkerError(
                f"{_worker()} cannot write in {slot.parent.parent}: {error.strerror}"
            ) from None
        return attempt
    raise WorkerError(f"{_ATTEMPTS} workers died on this file")


def _reporter(slot: Path) -> OnProgress:
    due_s = monotonic() + PROGRESS_EVERY_S  # so a small still never writes

    def report(progress: Progress) -> None:
        nonlocal due_s
        if monotonic() >= due_s:
            due_s = monotonic() + PROGRESS_EVERY_S
            figures = [progress.phase, progress.share, progress.stats.frames, progress.stats.fps]
            (slot / _PROGRESS).write_text(json.dumps(figures))

    return report


def read_progress(slot: str) -> Progress | None:
    """None if the task has left none yet, or is writing it just now."""
    try:
        with open(f"{slot}/{_PROGRESS}", "rb") as file:  # noqa: PTH123
            phase, share, frames, fps = json.load(file)
    except OSError, ValueError:
        return None
    return Progress(phase, share, Stats(frames=frames, fps=fps))


def _respelled(value: Any, spellings: Mapping[str, str]) -> Any:
    """A message or a report, with the user's names in place of ours."""
    if isinstance(value, str):
        for ours in sorted(spellings, key=len, reverse=True):
            value = value.replace(ours, spellings[ours])
    elif isinstance(value, tuple):
        value = tuple(_respelled(each, spellings) for each in value)
    elif is_dataclass(value) and not isinstance(value, type | Stats):
        changed = {f.name: _respelled(getattr(value, f.name), spellings) for f in fields(value)}
        value = replace(value, **changed)
    return value


def _worker() -> str:
    if dask := sys.modules.get("distributed"):
        with suppress(ValueError):  # Dask is loaded, but this is not one of its workers
            return dask_name(dask.get_worker().name, dask.get_worker().address)
    return f"worker {os.getpid()} on {socket.gethostname()}"


def dask_name(name: object, address: str) -> str:
    return f"worker {address}" if name == address else f"worker {name} ({address})"
