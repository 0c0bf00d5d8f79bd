"""Where each input's outputs go, and where its own plan or prior is found."""

# Names stay strings, as typed: `Path` would respell them.
# ruff: noqa: PTH118, PTH122

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from salstream.errors import InputError, MissingInputError
from salstream.media.reading.heif_reader import HEIF_EXTENSIONS
from salstream.pipeline.batch.inputs import Item


@dataclass(frozen=True)
class Name:
    """An output's name, open for a tag before its extension."""

    stem: str
    suffix: str
    beside: bool = False  # its input, so that it needs a tag

    def tagged(self, *tags: str) -> str:
        return ".".join([self.stem, *filter(None, tags)]) + self.suffix


def fold(name: str) -> str:
    """The same for names that this system's usual disks take for one."""
    return name.casefold() if sys.platform in ("darwin", "win32") else name


def _is_heic(item: Item) -> bool:
    return Path(item.path).suffix.lower() in HEIF_EXTENSIONS


class Layout:
    """`given` maps a keyword, such as `output` or `boxes`, to what the user gave for it.

    Each is a folder that mirrors the inputs' tree or, if `exact`, the one input's own file.
    """

    def __init__(self, given: Mapping[str, str], *, exact: bool) -> None:
        self.given, self.exact = given, exact
        self._listings: dict[str, dict[str, list[str]]] = {}

    def names(self, suffixes: Mapping[Item, Mapping[str, str]]) -> dict[Item, dict[str, Name]]:
        """A name for each keyword of each item, given the extension that it needs.

        Where a.mov and a.mkv would share a.mp4, all of them keep their extension: a.mov.mp4. If
        one kept the short name, it could be taken for done when an earlier run wrote the other.
        But a.heic is no rival: a.jpg is likely a copy of it, and keeps its name.
        """
        wishes = [(item, *wish) for item, each in suffixes.items() for wish in each.items()]
        claims = Counter(fold(self._name(*wish).tagged()) for wish in wishes)
        rivals = Counter(fold(self._name(*w).tagged()) for w in wishes if not _is_heic(w[0]))
        names: dict[Item, dict[str, Name]] = {item: {} for item in suffixes}
        for item, keyword, suffix in wishes:
            short = fold(self._name(item, keyword, suffix).tagged())
            shared = (claims if _is_heic(item) else rivals)[short] > 1
            names[item][keyword] = self._name(item, keyword, suffix, long=shared)
        return names

    def _name(self, item: Item, keyword: str, suffix: str, long: bool = False) -> Name:
        given = self.given.get(keyword.partition(" ")[0])  # "output picture" goes with "output"
        if given is not None and self.exact:
            return Name(*os.path.splitext(given))
        path = item.path if given is None else os.path.join(given, item.relative)
        return Name(path if long else os.path.splitext(path)[0], suffix, beside=given is None)

    def companion(
        self, item: Item, keyword: str, suffixes: Collection[str], tags: Iterable[str] = ("",)
    ) -> str:
        """The item's own entry in the folder given for `keyword`, as `names` would have put it."""
        if self.exact:
            return self.given[keyword]
        folder, name = os.path.split(os.path.join(self.given[keyword], item.relative))
        stem, listing = os.path.splitext(name)[0], self._listing(folder)
        for wanted in (Name(base, "").tagged(tag) for tag in tags for base in (name, stem)):
            entries = [each for each in listing[wanted] if each[len(wanted) :].lower() in suffixes]
            if len(entries) > 1:
                choices = " or ".join(entries)
                raise InputError(f"the {keyword} of {item.path} could be {choices}: remove one")
            if entries:
                return os.path.join(folder, entries[0])
        raise MissingInputError(f"{item.path} has no {keyword} named {stem} in {folder}")

    def _listing(self, folder: str) -> dict[str, list[str]]:
        """Entries by their stems. A folder's stem is all of its name."""
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for entry in sorted(Path(folder).glob("*")):
                listing[entry.name if entry.is_dir() else entry.stem].append(entry.name)
        return self._listings[folder]
