"""File names that messages print as the user typed them."""

import os
from os import PathLike
from pathlib import Path


class _TypedPath(Path):
    spelling = ""  # a path derived from this one, such as its parent, has none

    def __format__(self, spec: str) -> str:
        return format(self.spelling or str(self), spec)


def as_typed(name: str | PathLike[str]) -> Path:
    """An ordinary path, but in an f-string `./a//b.mp4` is not tidied to `a/b.mp4`."""
    if isinstance(name, Path):
        return name
    path = _TypedPath(name)
    path.spelling = os.fspath(name)
    return path
