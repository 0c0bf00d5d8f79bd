"""Outputs that appear under their names only when whole."""

import math
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from types import TracebackType

from salstream.errors import OutputError, SalstreamError
from salstream.media.names import as_typed


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[None]:
    """Turn the system's errors into one line that names the output."""
    try:
        yield
    except OSError as error:
        if isinstance(error, SalstreamError):
            raise
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None


def temporary_name(folder: Path) -> Path:
    return folder / f".salstream-{secrets.token_hex(6)}.part"


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, it raises for a name that is too long or in a forbidden folder."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    return True


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse an input under any of its names, and anything else that exists unless allowed."""
    with writing(path):
        if not exists(path):
            if not path.parent.is_dir():
                raise OutputError(f"cannot write {path}: there is no folder {path.parent}")
        elif any(each.exists() and path.samefile(each) for each in inputs):
            raise OutputError(f"{path} is the input itself: choose another output")
        elif not path.is_file():
            raise OutputError(f"cannot write {path}: it is a folder or a device, not a file")
        elif not overwrite:
            raise OutputError(f"{path} already exists: use --overwrite to replace it")


class TooLargeError(Exception):
    """The finished output was not under its cap, and was not kept."""

    def __init__(self, size_bytes: int) -> None:
        self.size_bytes = size_bytes


class PendingFile:
    """Reserve an output: write to `temporary`, then `commit` or `discard`.

    As a context manager it gives `temporary`, and commits unless the block fails.
    """

    cap_bytes = math.inf  # a file of this size or more is not kept

    def __init__(
        self, path: str | PathLike[str], overwrite: bool = False, inputs: Iterable[Path] = ()
    ) -> None:
        self.path = as_typed(path)
        self._overwrite = overwrite
        check_output(self.path, overwrite, inputs)
        with writing(self.path):
            self._target = Path(os.path.realpath(self.path))  # a link keeps pointing at the result
            self.temporary = temporary_name(self._target.parent)
            self.temporary.touch(exist_ok=False)

    def commit(self) -> None:
        try:
            with writing(self.path):
                if (size_bytes := self.temporary.stat().st_size) >= self.cap_bytes:
                    raise TooLargeError(size_bytes)
                with self.temporary.open("r+b") as file:
                    os.fsync(file.fileno())
                if self._overwrite:
                    with suppress(OSError):  # a private file stays private
                        self.temporary.chmod(self._target.stat().st_mode & 0o777)
                else:
                    try:
                        self._target.hardlink_to(self.temporary)  # unlike a rename, never replaces
                        return
                    except OSError:  # the name was taken meanwhile, or this disk has no links
                        check_output(self.path, overwrite=False)
                self.temporary.replace(self._target)
        finally:
            self.discard()

    def discard(self) -> None:
        with suppress(OSError):
            self.temporary.unlink()

    def __enter__(self) -> Path:
        return self.temporary

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        if kind is None:
            self.commit()
        else:
            self.discard()
