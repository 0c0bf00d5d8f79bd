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
from salstream.media.urls import may_hold_password
from salstream.pipeline.batch.task import dask_name, one_line

CONNECT_S = 10
WITHOUT_WORKERS_S = 30
_ANSWER_S = 60
_LOOK_EVERY_S = 1
_NAMED_WORKERS = 5


class Cluster:
    """`paths` are those that every worker must see."""

    def __init__(self, client: Any, address: str, paths: Sequence[str]) -> None:
        self._client, self._address, self._paths = client, address, paths
        self.executor: Executor = client.get_executor(pure=False)
        self._workers: dict[str, int] | None = None  # the threads of each, by address
        self._look_s, self._staffed_s = 0.0, monotonic()

    def threads(self) -> int:
        """How many files the workers can take at once. Raises if they are lost or unfit."""
        if monotonic() >= self._look_s:
            try:
                faults = self._look()
            except Exception as error:  # a client that is closing fails in many ways
                fate = "was lost" if self._workers else f"cannot be used ({one_line(error)})"
                raise WorkerError(f"the scheduler at {self._address} {fate}") from None
            self._look_s = monotonic() + _LOOK_EVERY_S
            if faults:
                raise _unfit(faults)
            if self._workers:
                self._staffed_s = monotonic()
            elif monotonic() - self._staffed_s > WITHOUT_WORKERS_S:
                raise WorkerError(
                    f"the scheduler at {self._address} has had no workers for "
                    f"{WITHOUT_WORKERS_S} s: start one with dask worker"
                )
        return sum((self._workers or {}).values())

    def _look(self) -> list[str]:
        """Examine the newcomers: an unfit one would fail files faster than the rest do them."""
        client, examine, version = self._client, _examiner(), salstream.__version__
        faults = []
        if self._workers is None and (fault := client.run_on_scheduler(examine, version, [])):
            faults.append(f"the scheduler {fault}")
        workers = client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_S)
        if new := sorted(workers.keys() - (self._workers or {})):
            known = client.scheduler_info(n_workers=-1)["workers"]
            answers = client.run(examine, version, self._paths, workers=new, on_error="return")
            for address, answer in sorted(answers.items()):
                if answer and address in known and not isinstance(answer, OSError):  # or it died
                    faults.append(f"{dask_name(known[address]['name'], address)} {answer}")
        self._workers = workers
        return faults


def _unfit(faults: list[str]) -> WorkerError:
    more = len(faults[_NAMED_WORKERS:])
    named = "; ".join(faults[:_NAMED_WORKERS]) + (f"; and {more} more" if more else "")
    need = f"salstream {salstream.__version__} and the same files at the same paths"
    return WorkerError(f"{named}: a cluster needs {need}")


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
def connect(address: str, paths: Sequence[str]) -> Iterator[Cluster]:
    """Dask's own configuration supplies the certificates for a `tls://` address."""
    import distributed

    with _quiet():
        try:
            client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
        except Exception as error:  # of many kinds, with a bad address or bad certificates
            reason = one_line(error.__cause__ or error)
            raise SourceError(f"cannot reach a Dask scheduler at {address}: {reason}") from None
        try:
            yield Cluster(client, address, paths)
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
