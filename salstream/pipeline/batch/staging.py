"""The hidden folders that workers write in, and the move from there to the final names."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Self

from salstream.media.writing.atomic import PendingFile, writing

_PATTERN = ".salstream-*.batch"
_LOCK = "lock"


def _new_name(home: Path) -> Path:
    return home / _PATTERN.replace("*", secrets.token_hex(6))


def _lock(folder: Path, flags: int) -> int | None:
    """The descriptor that holds a folder's lock; None if a live run has it, or there are none."""
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        descriptor = os.open(folder / _LOCK, os.O_RDWR | flags, 0o666)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    return descriptor


def _remove(folder: Path, lock: int | None) -> None:
    with suppress(OSError):  # renamed first, so that no worker can add to it meanwhile
        folder = folder.rename(_new_name(folder.parent))
    if lock is not None:
        os.close(lock)
    shutil.rmtree(folder, ignore_errors=True)


def sweep(homes: Iterable[str]) -> None:
    """Remove the staging folders of runs that were killed."""
    for home in homes:
        with suppress(OSError):
            for folder in list(Path(home).glob(_PATTERN)):
                if not folder.is_symlink() and (lock := _lock(folder, 0)) is not None:
                    _remove(folder, lock)


class Staging:
    """Gives each task a slot: an empty folder on the disk that its outputs go to."""

    def __init__(self) -> None:
        self._folders: dict[str, Path] = {}  # by home, while any of its slots is in use
        self._locks: dict[str, int | None] = {}
        self._homes: dict[str, str] = {}  # by slot
        self._numbers = count()

    def open_slot(self, home: str) -> str:
        with writing(home):
            if home not in self._folders:
                self._folders[home] = _new_name(Path(home).absolute())
            folder = self._folders[home]
            if home not in self._locks:
                folder.mkdir()
                self._locks[home] = _lock(folder, os.O_CREAT)
            slot = folder / str(next(self._numbers))
            slot.mkdir()
        self._homes[str(slot)] = home
        return str(slot)

    def close_slot(self, slot: str) -> None:
        home = self._homes.pop(slot)
        if home in self._homes.values():
            shutil.rmtree(slot, ignore_errors=True)
        else:
            self._close(home)

    def _close(self, home: str) -> None:
        _remove(self._folders[home], self._locks.pop(home, None))
        del self._folders[home]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for home in list(self._folders):
            self._close(home)


def publish(staged: str, name: str, overwrite: bool) -> bool:
    """False if the output stays as an earlier run, or one beside this, made it."""
    with suppress(OSError):  # the usual case, in one step; the job has synced the file already
        os.link(staged, name)
        return True
    path = Path(name)
    with writing(path):
        if path.is_file() and not overwrite:
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        with PendingFile(path, overwrite) as temporary:
            shutil.move(staged, temporary)  # a copy, if the output is on another disk
    return True
