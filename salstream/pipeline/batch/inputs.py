"""Finding a batch's inputs: the media among the files named and under the folders named."""

# Names stay strings, as typed: `Path` would respell them.
# ruff: noqa: PTH112, PTH114, PTH118, PTH122

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from salstream.errors import InputError
from salstream.media.reading.files import is_media
from salstream.pipeline.batch.results import FileResult

# What follows the input's name in a result that was written beside it.
_TAG = re.compile(r"(saliency|compressed|\d+(?:\.\d+)?x\d+(?:\.\d+)?)(?:\.preview|\.compare)?")


@dataclass(frozen=True)
class Item:
    path: str  # as typed, or joined to the folder as typed
    relative: str  # where it goes under the output folder
    named: bool = False  # by the user, and not found in a folder


@dataclass
class Found:
    items: list[Item] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    failed: list[FileResult] = field(default_factory=list)


def find_inputs(names: Iterable[str], avoid: Iterable[str], tags: Collection[str]) -> Found:
    """`avoid` are folders of outputs or maps. `tags` are those of this command's own results."""
    found, avoided = Found(), {os.path.realpath(folder) for folder in avoid}
    places: dict[str, Item] = {}
    for name in names:
        if os.path.isdir(name):
            listed = _walk(name, avoided, found)
        else:
            listed = iter([(Item(name, Path(name).name, named=True), _place(name))])
        for item, place in listed:
            if is_media(Path(item.path)) or (item.named and not os.path.lexists(item.path)):
                places.setdefault(place, item)  # a file reached twice is done once
            else:
                found.ignored.append(item.path)
    origins = {*places, *(os.path.splitext(place)[0] for place in places)}
    for place, item in places.items():
        if _is_result(place, origins, () if item.named else tags):
            found.ignored.append(item.path)
        else:
            found.items.append(item)
    return found


def _place(name: str) -> str:
    """One spelling for each entry of a folder. A link to a file is an entry of its own."""
    folder, entry = os.path.split(name)
    return os.path.join(os.path.realpath(folder), entry)


def _walk(root: str, avoided: set[str], found: Found) -> Iterator[tuple[Item, str]]:
    def unreadable(error: OSError) -> None:
        message = f"cannot read {error.filename}: {error.strerror}"
        found.failed.append(FileResult(error.filename, error=InputError(message)))

    for folder, folders, files in os.walk(root, onerror=unreadable):
        real, below = os.path.realpath(folder), folder.removeprefix(root).lstrip("/" + os.sep)
        wanted = []
        for name in sorted(folders):
            path = os.path.join(folder, name)
            if name.startswith(".salstream-") or os.path.join(real, name) in avoided:
                continue
            if name.startswith(".") or os.path.islink(path):
                found.ignored.append(path)
            else:
                wanted.append(name)
        folders[:] = wanted
        for name in sorted(files):
            path = os.path.join(folder, name)
            if name.startswith("."):  # such as macOS's ._photo.jpg, which is no photo
                found.ignored.append(path)
            else:
                yield Item(path, os.path.join(below, name)), os.path.join(real, name)


def _is_result(place: str, origins: set[str], tags: Collection[str]) -> bool:
    """Whether it is named as a result of another input, or as any result of this command."""
    stem = os.path.splitext(place)[0]
    for dot in re.finditer(r"\.", stem):
        match = _TAG.fullmatch(stem, dot.end())
        if match and (stem[: dot.start()] in origins or match[1] in tags):
            return True
    return False
