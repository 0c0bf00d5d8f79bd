"""How the program ends: exit codes, errors as one line, and Ctrl-C."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from time import monotonic
from typing import Any, NoReturn

from salstream.cli.terminal import say
from salstream.errors import SalstreamError, UsageError

_CLEAN_UP_S = 2.0


class ExitCode(IntEnum):
    FAILED = 1
    USAGE = 2
    DAMAGED = 3
    INTERRUPTED = 130


@contextmanager
def errors_as_exit_codes() -> Iterator[None]:
    """Turn whatever a user can cause into one line and an exit code."""
    try:
        yield
    except UsageError as error:
        _fail(str(error), ExitCode.USAGE)
    except (SalstreamError, OSError) as error:
        _fail(str(error), ExitCode.FAILED)
    except MemoryError:
        _fail("out of memory: close other programs, or use a smaller input", ExitCode.FAILED)
    except KeyboardInterrupt:
        sys.exit(ExitCode.INTERRUPTED)


def _fail(message: str, code: ExitCode) -> NoReturn:
    say(message, "Error:", "bold red")
    sys.exit(code)


def handle_interrupts() -> None:
    """Make Ctrl-C and `kill` unwind the program once, so that it can clean up undisturbed."""
    deaf_until_s = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until_s
        if monotonic() >= deaf_until_s:
            deaf_until_s = monotonic() + _CLEAN_UP_S
            raise KeyboardInterrupt

    def retry_if_swallowed(unraisable: Any) -> None:
        # Python drops an exception raised in a destructor or a C callback, and numba's compiler
        # spends much of its time in both.
        nonlocal deaf_until_s
        if unraisable.exc_type is KeyboardInterrupt:
            deaf_until_s = 0.0
            threading.Timer(0.02, _thread.interrupt_main).start()
        else:
            sys.__unraisablehook__(unraisable)

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    sys.unraisablehook = retry_if_swallowed
