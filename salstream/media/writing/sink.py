"""What every writer offers."""

from abc import ABC, abstractmethod
from pathlib import Path
from types import TracebackType
from typing import Self

from salstream.media.picture import Picture


class Writer(ABC):
    """Takes pictures from one thread at a time.

    As a context manager it commits if the block ends well, and otherwise leaves nothing behind.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []  # what could not be kept, a line each; complete once committed

    @abstractmethod
    def write(self, picture: Picture) -> None:
        """Add a picture. The first one sets the output's size and colour."""

    @abstractmethod
    def commit(self) -> None:
        """Finish the output and give it its name."""

    @abstractmethod
    def discard(self) -> None:
        """Remove what was written. Does nothing after `commit` or a second time."""

    def note(self, line: str) -> None:
        if line not in self.notes:
            self.notes.append(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self.commit()
        finally:
            self.discard()
