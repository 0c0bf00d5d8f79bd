"""A whole batch: plan it, find it workers, run it and report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from salstream.cores import usable_cores
from salstream.media.writing.atomic import check_output, writing
from salstream.pipeline.batch import cluster
from salstream.pipeline.batch.commands import COMMANDS
from salstream.pipeline.batch.planning import plan_batch
from salstream.pipeline.batch.processes import Processes
from salstream.pipeline.batch.results import BatchReport
from salstream.pipeline.batch.running import Run, Workers
from salstream.pipeline.batch.staging import sweep
from salstream.pipeline.batch.task import PROGRESS_EVERY_S, Task
from salstream.pipeline.jobs import stats_file
from salstream.pipeline.reports import OnProgress, Progress
from salstream.settings.job import PathName, Placement

_TASKS_PER_WORKER = 2  # one running and one ready
_TASKS_FOR_ANY_EXECUTOR = 128
_MAX_TASKS = 512  # each can hold a file open
_CHECKED_PATHS = 32


def run_batch(
    name: str,
    inputs: Sequence[str],
    options: Mapping[str, Any],
    placement: Placement,
    progress: OnProgress,
    *,
    exact: bool = False,
) -> BatchReport:
    """With `exact` there is one input, and its options name files rather than folders."""
    began_s = monotonic()
    command = COMMANDS[name](options)
    if placement.cluster is not None:
        cluster.check_address(placement.cluster)
    plan = plan_batch(command, inputs, exact=exact)
    stats = command.job.stats
    overwrite_stats = command.job.encoding.overwrite or (not exact and _holds_batch_stats(stats))
    for folder in plan.folders:
        with writing(folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
    if stats is not None:  # only now, because it may go in one of those folders
        check_output(Path(stats), overwrite_stats)
    sweep({*plan.homes, *plan.folders})

    ours = "output", "stats", *command.writes
    shared = {keyword: value for keyword, value in options.items() if keyword not in ours}
    run = Run(plan.tasks, shared, command.phase, progress)
    run.add_settled(plan.settled)
    if plan.tasks:
        with _workers(placement, plan.tasks, progress) as workers:
            run.on(workers)
    files = sorted(run.results, key=lambda result: result.input)
    elapsed_s = monotonic() - began_s
    report = BatchReport.of(", ".join(inputs), files, plan.ignored, elapsed_s, run.stopped)
    if stats is not None and not (exact and report.failed):
        with stats_file(stats, overwrite_stats) as figures:
            figures.update(report.as_json())
    return report


def _holds_batch_stats(path: PathName | None) -> bool:
    """Those of an earlier run are replaced, so that the same command can be run again."""
    with suppress(OSError, ValueError, TypeError):
        if path is not None and Path(path).is_file():
            return {"stages", "counts", "files"} <= set(json.loads(Path(path).read_bytes()))
    return False


@contextmanager
def _workers(
    placement: Placement, tasks: Sequence[Task], progress: OnProgress
) -> Iterator[Workers]:
    jobs, executor = placement.jobs, placement.executor
    threads = 1 if len(tasks) > 1 else 0  # another's worker is taken to stand for one core
    if executor is not None:
        yield Workers(executor, lambda: min(jobs or _TASKS_FOR_ANY_EXECUTOR, _MAX_TASKS), threads)
    elif placement.cluster is not None:
        progress(Progress("Connecting to the cluster"))
        with cluster.connect(placement.cluster, _paths_to_see(tasks)) as dask:
            while not dask.threads():
                progress(Progress("Waiting for a worker"))
                sleep(PROGRESS_EVERY_S)

            def capacity() -> int:
                return min(_TASKS_PER_WORKER * dask.threads(), jobs or _MAX_TASKS, _MAX_TASKS)

            yield Workers(dask.executor, capacity, threads)
    else:
        cores = usable_cores()
        count = min(jobs or cores, len(tasks))
        with Processes(count) as processes:
            yield Workers(processes, lambda: _TASKS_PER_WORKER * count, max(1, cores // count))


def _paths_to_see(tasks: Sequence[Task]) -> list[str]:
    """A sample, spread over the batch. Each task checks its own paths again."""
    sample = tasks[:: -(-len(tasks) // _CHECKED_PATHS)]
    names = (name for task in sample for name in (task.input, task.home, *task.reads.values()))
    return [str(Path(name).absolute()) for name in dict.fromkeys(names)]
