"""Grey maps made elsewhere or earlier, read back with their exact values."""

import re
from collections.abc import Generator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salstream.errors import InputError
from salstream.media.colour import RGB
from salstream.media.frame import Frame
from salstream.media.names import as_typed
from salstream.media.reading.files import STILL_EXTENSIONS, check_readable, open_source
from salstream.media.reading.still_source import MAX_STILL_PIXELS, StillSource
from salstream.settings.encoding import Span

type Map = NDArray[np.float32]  # (H, W) in [0, 1]

MAP_EXTENSIONS = STILL_EXTENSIONS | {".npy"}


def natural_key(path: Path) -> list[Any]:
    """Sorts 2.png before 10.png."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def map_files(folder: Path) -> list[Path]:
    """A folder's maps in natural order, without hidden files."""
    try:
        files = [
            each
            for each in sorted(folder.iterdir())
            if each.suffix.lower() in MAP_EXTENSIONS and not each.name.startswith(".")
        ]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return sorted(files, key=natural_key)


def read_maps(path: str | PathLike[str], span: Span | None = None) -> Generator[Map]:
    """Every map of an image, a folder, a video or a .npy file, (H, W) or (frames, H, W).

    Only a video has times, so only a video honours `span`.
    """
    path = as_typed(path)
    if path.is_dir():
        if not (files := map_files(path)):
            raise InputError(f"{path} holds no maps (images or .npy files)")
        yield from map(read_map, files)
    elif path.suffix.lower() == ".npy":
        yield from (_unit(array, path) for array in _arrays(path))
    else:
        source = open_source(path, span)
        if isinstance(source, StillSource):
            yield _unit(_grey(source.pixels(indices=True)), path)
        else:
            yield from map(_luma, source.frames())
        if source.damage:
            raise InputError(f"{path} is damaged: {source.damage[0]}")


def read_map(path: str | PathLike[str]) -> Map:
    """The one map of an image or a .npy file."""
    maps = read_maps(path)
    first = next(maps)
    if next(maps, None) is not None:
        raise InputError(f"{path} holds several maps where one was expected")
    return first


def _arrays(path: Path) -> NDArray[Any]:
    check_readable(path)
    try:
        arrays: NDArray[Any] = np.lib.format.open_memmap(path, "r")
    except Exception:  # NumPy's header parser lets through errors of many kinds
        raise InputError(f"{path} is not a whole .npy array of numbers") from None
    if arrays.ndim == 3 and arrays.shape[2] == 1:
        arrays = arrays[..., 0]
    arrays = arrays[None] if arrays.ndim == 2 else arrays
    if arrays.ndim != 3 or not arrays.size or arrays.dtype.kind not in "buif":
        raise InputError(f"{path} must hold numbers shaped (H, W) or (frames, H, W)")
    if arrays[0].size > MAX_STILL_PIXELS:
        raise InputError(f"{path} is past the limit of {MAX_STILL_PIXELS // 10**6} megapixels")
    return arrays


def _grey(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] == 4 and pixels[..., 3].min() < pixels[..., 3].max():
        return pixels[..., 3]  # a cutout
    return pixels[..., :3].max(axis=2)


def _unit(values: NDArray[Any], path: Path) -> Map:
    """Scaled by type, never stretched; but whole numbers no higher than 1 are a mask."""
    low, high = values.min(), values.max()
    if values.dtype.kind == "f":
        if np.isnan(low):
            raise InputError(f"{path} contains NaN: give every pixel a value from 0 to 1")
        if low < -1e-3 or high > 1 + 1e-3:
            raise InputError(f"{path} has values from {low:g} to {high:g}: scale them to 0..1")
        return np.array(values, np.float32).clip(0, 1)
    if low < 0 or high > 65_535:
        raise InputError(f"{path} has values from {low} to {high}: scale them to 0..255")
    full = 1 if high <= 1 else 65_535 if values.itemsize == 2 or high > 255 else 255
    return np.divide(values, full, dtype=np.float32)


def _luma(frame: Frame) -> Map:
    picture = frame.picture()
    planes = picture.planes
    luma = np.maximum.reduce(planes) if picture.colour.matrix == RGB else planes[0]
    if picture.colour.full_range:
        return luma.astype(np.float32) / np.float32((1 << picture.depth_bits) - 1)
    level = luma.astype(np.float32) / np.float32(1 << picture.depth_bits - 8)
    return ((level - 16) / 219).clip(0, 1)
