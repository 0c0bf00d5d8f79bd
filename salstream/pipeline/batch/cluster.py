"""A Dask cluster as an executor. Its scheduler does the scheduling; this checks its workers."""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from time import monotonic
from typing import Any

import salstream
from salstream.errors import MissingExtraError, SourceError, UsageError, WorkerError
from salstream.media.live.urls import may_hold_password
from salstream.pipeline.batch.task import dask_name

CONNECT_S = 10
WITHOUT_WORKERS_S = 30
_LOOK_EVERY_S = 1
_NAMED_WORKERS = 5


class Cluster:
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self.executor: Executor = client.get_executor(pure=False)
        self._threads = 0
        self._look_s, self._manned_s = 0.0, monotonic()

    def threads(self) -> int:
        """How many files the workers can take at once. Raises if the cluster is lost."""
        if monotonic() >= self._look_s:
            try:
                counts = self._client.sync(
                    self._client.scheduler.ncores, callback_timeout=WITHOUT_WORKERS_S
                )
            except Exception:  # a client that is closing fails in many ways
                raise WorkerError(f"the scheduler at {self._name} was lost") from None
            self._threads, self._look_s = sum(counts.values()), monotonic() + _LOOK_EVERY_S
            if self._threads:
                self._manned_s = monotonic()
            elif monotonic() - self._manned_s > WITHOUT_WORKERS_S:
                raise WorkerError(
                    f"the scheduler at {self._name} has had no workers for {WITHOUT_WORKERS_S} s: "
                    "start one with dask worker"
                )
        return self._threads

    def check(self, paths: Sequence[str]) -> None:
        """Name the workers that would fail every file. Those that join later name themselves."""
        examine, version = _examiner(), salstream.__version__
        faults = []
        if fault := self._client.run_on_scheduler(examine, version, []):
            faults.append(f"the scheduler {fault}")
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        answers = self._client.run(
            examine, version, paths, workers=list(workers), on_error="ignore"
        )
        for address, fault in sorted(answers.items()):
            if fault:
                faults.append(f"{dask_name(workers[address]['name'], address)} {fault}")
        if more := len(faults[_NAMED_WORKERS:]):
            faults[_NAMED_WORKERS:] = [f"and {more} more"]
        if faults:
            need = f"a cluster needs salstream {version} and the same files at the same paths"
            raise WorkerError(f"{'; '.join(faults)}: {need}")


def _examiner() -> Callable[[str, Sequence[str]], str | None]:
    """A nested function is sent as code, so it runs where salstream is not installed."""

    def examine(version, paths):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        import os

        try:
            from salstream import __version__
        except ImportError:
            return "has no salstream"
        if __version__ != version:
            return f"has salstream {__version__}"
        return next((f"cannot see {path}" for path in paths if not os.access(path, os.R_OK)), None)

    return examine


def check_address(address: str) -> None:
    """What can be told without loading Dask."""
    if not address.strip():  # Dask would start a cluster of its own
        raise UsageError("give the scheduler's address, such as tcp://127.0.0.1:8786")
    if may_hold_password(address):
        raise UsageError("a scheduler's address takes no password: use tls:// with certificates")
    if find_spec("distributed") is None:
        raise MissingExtraError.needed_for("--cluster", "cluster")


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Dask's own configuration supplies the certificates for a `tls://` address."""
    import distributed

    with _quiet():
        try:
            client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except Exception as error:  # of many kinds, with a bad address or bad certificates
            reason = " ".join(str(error.__cause__ or error).split())[:200]
            raise SourceError(f"cannot reach a Dask scheduler at {address}: {reason}") from None
        try:
            yield Cluster(client, address)
        finally:
            with suppress(OSError):
                client.close(timeout=CONNECT_S)


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs a traceback for each failure, which we go on to report in a line."""
    loggers = [logging.getLogger(name) for name in ("distributed", "tornado")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
