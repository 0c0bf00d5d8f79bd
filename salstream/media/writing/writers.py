"""Choosing the writer, and the extension, for an output."""

import os
from os import PathLike

from salstream.errors import UsageError
from salstream.media.names import as_typed
from salstream.media.reading.heif_reader import HEIF_EXTENSIONS
from salstream.media.reading.source import Source
from salstream.media.writing.encoders import CONTAINERS
from salstream.media.writing.folder_writer import FolderWriter
from salstream.media.writing.sink import Writer
from salstream.media.writing.still_writer import FORMATS, StillWriter
from salstream.media.writing.video_writer import VideoWriter
from salstream.settings.encoding import Content, Encoding

_CODEC_SUFFIXES = {"prores": ".mov", "prores_ks": ".mov", "ffv1": ".mkv", "vp8": ".webm"}


def default_suffix(source: Source, content: Content = "picture", codec: str | None = None) -> str:
    """The extension of a result that the user did not name."""
    if source.info.still:
        suffix = source.path.suffix.lower()
        if content == "picture" and suffix in FORMATS:
            return source.path.suffix
        is_photo = suffix in HEIF_EXTENSIONS and not source.info.alpha
        return ".jpg" if content == "picture" and is_photo else ".png"
    if content == "cutout" and codec in ("vp9", "libvpx-vp9"):
        return ".webm"
    return _CODEC_SUFFIXES.get(codec or "", ".mov" if content == "cutout" else ".mp4")


def open_writer(
    path: str | PathLike[str],
    source: Source,
    encoding: Encoding | None = None,
    content: Content = "picture",
) -> Writer:
    """Reserve an output for what is made from `source`, or say at once why it cannot be.

    The extension chooses the format. A folder, or a name with no extension or ending in a slash,
    gets numbered PNGs.
    """
    ends_in_slash = os.fspath(path).endswith(("/", os.sep))
    path, encoding = as_typed(path), encoding or Encoding()
    suffix = path.suffix.lower()
    if ends_in_slash or not suffix or (path.is_dir() and suffix not in CONTAINERS | FORMATS):
        return FolderWriter(path, source, encoding)
    if not source.info.still:
        return VideoWriter(path, source, encoding, content)
    if suffix not in FORMATS:
        raise UsageError(f"cannot write a still as {path}: use one of {', '.join(FORMATS)}")
    return StillWriter(path, source, encoding, content)
