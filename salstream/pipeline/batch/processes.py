"""Local worker processes, as an executor in which a death fails only the call that was running.

`ProcessPoolExecutor` would end every worker when one dies, and would import the caller's script
again in each. Run as a program, this module is the worker.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from tempfile import TemporaryFile
from typing import Any

from salstream.errors import WorkerError

_ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


class _Worker:
    def __init__(self) -> None:
        environment = os.environ | dict.fromkeys(_ONE_THREAD, "1")
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._log = TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
        )

    def call(self, request: tuple[Any, ...]) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            raise WorkerError(f"its worker {self._fate()}") from None

    def _fate(self) -> str:
        code = self.process.wait()
        if code < 0:
            hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
            return f"died of signal {-code} ({signal.strsignal(-code)}){hint}"
        self._log.seek(0)
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"ended with code {code}" + (last and f" ({last[:200]})")

    def close(self) -> None:
        with suppress(OSError), self._log, self.process:
            self.process.kill()


class Processes(ThreadPoolExecutor):
    """Each thread passes its calls to a process of its own, and replaces it if it dies."""

    def __init__(self, count: int) -> None:
        super().__init__(count, "salstream-worker")
        self._workers: dict[int, _Worker] = {}  # by thread
        self._lock, self._ended = threading.Lock(), False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(lambda: self._worker().call((function, args, kwargs)))

    def _worker(self) -> _Worker:
        thread = threading.get_ident()
        with self._lock:
            if self._ended:
                raise WorkerError("the workers were stopped")
            if thread in self._workers and self._workers[thread].process.poll() is not None:
                self._workers.pop(thread).close()
            if thread not in self._workers:
                self._workers[thread] = _Worker()
            return self._workers[thread]

    def __exit__(self, *_: object) -> None:
        """Ends the workers at once: what they hold is of no use to a caller who is leaving."""
        with self._lock:
            self._ended = True
            for worker in self._workers.values():
                worker.process.kill()
        self.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.close()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C here too
    asked, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not garble the answers
    requests: SimpleQueue[tuple[Any, ...]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(asked))
        except EOFError:
            pass
        except Exception as error:
            print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)  # the caller is gone, so stop even in the middle of a file

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, args, kwargs = requests.get()
        pickle.dump(function(*args, **kwargs), answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
