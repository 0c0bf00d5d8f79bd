"""The caller's side: hand tasks to an executor, and give each result its name."""

import pickle
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import salstream
from salstream.errors import SalstreamError, WorkerError
from salstream.pipeline.batch.results import BatchProgress, FileResult
from salstream.pipeline.batch.staging import Staging, publish
from salstream.pipeline.batch.task import (
    PROGRESS_EVERY_S,
    Order,
    Staged,
    Task,
    one_line,
    perform,
    read_progress,
)
from salstream.pipeline.reports import OnProgress, Progress
from salstream.pipeline.timings import Stats

_FILE_COST_BYTES = 100_000  # what any file costs, however small, when the share done is weighed


@dataclass(frozen=True)
class Workers:
    executor: Executor
    capacity: Callable[[], int]  # of tasks handed over at once; raises if the workers are lost
    threads: int  # for each codec


class Run:
    """`results` gets one entry for each file. `stopped` says why, if the workers were lost."""

    def __init__(
        self, tasks: Sequence[Task], options: Mapping[str, Any], phase: str, progress: OnProgress
    ) -> None:
        self.results: list[FileResult] = []
        self.stopped: str | None = None
        self._waiting = deque(tasks)
        self._sent: dict[Future[Any], tuple[Task, str]] = {}  # with its slot
        self._ended: SimpleQueue[Future[Any]] = SimpleQueue()
        self._staging = Staging()
        self._options, self._folder = options, str(Path.cwd())
        self._phase, self._progress = phase, progress
        self._running: dict[Future[Any], Progress] = {}
        self._total, self._count, self._failed, self._frames = len(tasks), 0, 0, 0
        self._total_cost, self._ended_cost = sum(map(_cost, tasks)), 0
        self._began_s = self._look_s = monotonic()

    def add_settled(self, results: Sequence[FileResult]) -> None:
        """Take in the files that needed no task, and announce those that failed."""
        failures = [result for result in results if result.error]
        self._total += len(failures)
        self.results += (result for result in results if not result.error)
        for result in failures:
            self._record(result)

    def on(self, workers: Workers) -> None:
        with self._staging:
            try:
                while (self._waiting or self._sent) and self._send(workers):
                    with suppress(Empty):
                        self._receive(self._ended.get(timeout=PROGRESS_EVERY_S))
                    self._look()
                while not self._ended.empty():
                    self._receive(self._ended.get())
            finally:
                for future in list(self._sent):
                    future.cancel()
        for task in [*(task for task, _ in self._sent.values()), *self._waiting]:
            error = WorkerError(f"{task.input}: {self.stopped}")
            self.results.append(FileResult(task.input, error=error))

    def _send(self, workers: Workers) -> bool:
        """Keep the workers supplied. False if they are lost."""
        try:
            capacity = workers.capacity()
        except WorkerError as error:
            self.stopped = str(error)
            return False
        while self._waiting and len(self._sent) < capacity:
            task = self._waiting[0]
            try:
                slot = self._staging.open_slot(task.home)
            except SalstreamError as error:
                self._end(self._waiting.popleft(), FileResult(task.input, error=error))
                continue
            order = pickle.dumps(Order(task, self._options, self._folder, slot, workers.threads))
            try:
                future = workers.executor.submit(perform, salstream.__version__, order)
            except Exception as error:  # each kind of executor breaks in its own way
                self.stopped = f"the executor takes no more work ({one_line(error)})"
                return False
            self._sent[future] = self._waiting.popleft(), slot
            future.add_done_callback(self._ended.put)
        return True

    def _receive(self, future: Future[Any]) -> None:
        task, slot = self._sent.pop(future)
        self._running.pop(future, None)
        try:
            result = self._publish(task, _outcome(future, task))
        except SalstreamError as error:
            result = FileResult(task.input, error=error.with_traceback(None))
        self._staging.close_slot(slot)
        self._end(task, result)

    def _publish(self, task: Task, staged: Staged) -> FileResult:
        overwrite, written = self._options.get("overwrite", False), []
        for file, name in zip(staged.files, task.outputs, strict=True):
            if publish(file, name, overwrite):
                written.append(name)
        if task.outputs and not written:
            return FileResult(task.input)
        return FileResult(task.input, replace(staged.report, outputs=tuple(written)))

    def _end(self, task: Task, result: FileResult) -> None:
        self._ended_cost += _cost(task)
        self._record(result)

    def _record(self, result: FileResult) -> None:
        self.results.append(result)
        self._count += 1
        self._failed += result.error is not None
        self._frames += result.report.stats.frames if result.report else 0
        self._announce(result)

    def _look(self) -> None:
        if monotonic() >= self._look_s:
            self._look_s = monotonic() + PROGRESS_EVERY_S
            for future, (_, slot) in self._sent.items():
                if progress := read_progress(slot):
                    self._running[future] = progress
            self._announce(None)

    def _announce(self, result: FileResult | None) -> None:
        running = [(self._sent[future][0], each) for future, each in self._running.items()]
        cost = self._ended_cost + sum(_cost(task) * (each.share or 0) for task, each in running)
        frames = self._frames + sum(each.stats.frames for _, each in running)
        elapsed_s = monotonic() - self._began_s
        self._progress(
            BatchProgress(
                self._phase,
                cost / self._total_cost if self._total_cost else 1.0,
                Stats(frames=frames, elapsed_s=elapsed_s, fps=frames / max(elapsed_s, 1e-3)),
                total=self._total,
                ended=self._count,
                failed=self._failed,
                running={task.input: each for task, each in running},
                result=result,
            )
        )


def _cost(task: Task) -> int:
    return task.size_bytes + _FILE_COST_BYTES


def _outcome(future: Future[Any], task: Task) -> Staged:
    if future.cancelled():
        raise WorkerError(f"{task.input}: the executor cancelled it")
    if error := future.exception():
        raise WorkerError(f"{task.input}: {one_line(error)}")
    outcome = future.result()
    if isinstance(outcome, SalstreamError):
        named = task.input in str(outcome)
        raise outcome if named else type(outcome)(f"{task.input}: {outcome}")
    return outcome
