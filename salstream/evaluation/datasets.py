"""Labelled stills and clips on disk, and other detectors' maps of them."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from salstream.errors import InputError, MissingInputError
from salstream.media.frame import Frame
from salstream.media.reading.files import STILL_EXTENSIONS, is_media, open_source
from salstream.media.reading.maps import MAP_EXTENSIONS, read_maps
from salstream.scaling import resize, size_of

_LAYOUTS = "folders images/ and masks/, or clips NAME.mp4 each with a folder NAME/ of masks"
_HIGHEST_CLASS = 0.25  # a mask no brighter than this holds object numbers, not shades


@dataclass(frozen=True)
class Item:
    """A still or a clip, its masks, and another detector's maps if there are any."""

    media: Path
    masks: Path
    maps: Path | None = None

    def frames(self) -> Iterator[tuple[Frame, np.ndarray, np.ndarray | None]]:
        """Each frame, its boolean mask, and its map at the mask's size or None."""
        source = open_source(self.media)
        paths = [self.media, self.masks, *filter(None, [self.maps])]
        streams: list[Iterable[Any]] = [source.frames(), *map(read_maps, paths[1:])]
        for count, row in enumerate(zip_longest(*streams)):
            ended = [each is None for each in row]
            if any(ended):
                short, long = paths[ended.index(True)], paths[ended.index(False)]
                raise InputError(f"{short} ends after {count} frames, but {long} has more")
            frame, mask, *theirs = row
            (width, height), (across, down) = frame.size, size_of(mask)
            if abs(width * down / (height * across) - 1) > 0.05:
                shape = f"the shape of {self.media}, {width}x{height}"
                raise InputError(f"{self.masks} is {across}x{down}, not {shape}")
            top = mask.max()
            truth = mask > (top / 2 if top > _HIGHEST_CLASS else 0)
            yield frame, truth, resize(theirs[0], (across, down)) if theirs else None
        if source.damage:
            raise InputError(f"{self.media} is damaged: {source.damage[0]}")


@dataclass(frozen=True)
class Dataset:
    items: list[Item]
    is_video: bool
    unpaired: list[str]  # a line for each file that is left out

    @classmethod
    def open(cls, root: str | PathLike[str], maps: str | PathLike[str] | None = None) -> Dataset:
        """Files pair by stem, whatever their extension or letter case."""
        entries = _entries(Path(root))
        folders = _by_stem(each for each in entries if each.is_dir())
        is_video = not {"images", "masks"} <= folders.keys()
        if is_video:
            clips = (each for each in entries if each.suffix.lower() not in STILL_EXTENSIONS)
            media, masks = (
                _by_stem(each for each in clips if each.is_file() and is_media(each)),
                folders,
            )
        else:
            media = _by_stem(_files(folders["images"], STILL_EXTENSIONS))
            masks = _by_stem(_files(folders["masks"], MAP_EXTENSIONS))
        stems = sorted(media.keys() & masks.keys())
        unpaired = [f"{path} has no mask" for stem, path in media.items() if stem not in masks]
        unpaired += [f"{path} has no picture" for stem, path in masks.items() if stem not in media]
        if not stems:
            example = f" ({unpaired[0]})" if unpaired else ""
            raise InputError(f"{root} holds no labelled pairs{example}: it needs {_LAYOUTS}")
        theirs = {} if maps is None else _maps_of({stem: media[stem] for stem in stems}, Path(maps))
        return cls([Item(media[s], masks[s], theirs.get(s)) for s in stems], is_video, unpaired)


def _maps_of(media: dict[str, Path], folder: Path) -> dict[str, Path]:
    """NAME.EXT, NAME/ or NAME.saliency.EXT, for every item: a gap would bias the scores."""
    found = _by_stem(
        each
        for each in _entries(folder)
        if each.is_dir() or is_media(each) or each.suffix.lower() in MAP_EXTENSIONS
    )
    maps = {}
    for stem, path in media.items():
        if not (match := found.get(f"{stem}.saliency") or found.get(stem)):
            raise InputError(f"{folder} has no map for {path.name}")
        maps[stem] = match
    return maps


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise MissingInputError(f"{folder}: no such folder")
    try:
        return sorted(each for each in folder.iterdir() if not each.name.startswith("."))
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def _files(folder: Path, extensions: Iterable[str]) -> list[Path]:
    return [each for each in _entries(folder) if each.suffix.lower() in extensions]


def _by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        stem = unicodedata.normalize("NFC", path.name if path.is_dir() else path.stem).casefold()
        if found.setdefault(stem, path) != path:
            raise InputError(f"{found[stem]} and {path} have the same stem: rename or remove one")
    return found
