"""Opening a file of either kind, and telling media by its name."""

import stat
from os import PathLike
from pathlib import Path

from salstream.errors import InputError, MissingInputError
from salstream.media.names import as_typed
from salstream.media.reading.heif_reader import HEIF_EXTENSIONS
from salstream.media.reading.source import Source
from salstream.media.reading.still_reader import open_still
from salstream.media.reading.video_reader import VideoSource
from salstream.media.urls import without_secrets
from salstream.settings.encoding import Span

STILL_EXTENSIONS = HEIF_EXTENSIONS.union(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".avif"}
)
VIDEO_EXTENSIONS = frozenset({
    ".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv",
    ".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".m2v", ".vob", ".ogv", ".mxf", ".dv", ".nut", ".gif",
    ".apng", ".ivf", ".y4m", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg",
})  # fmt: skip


def is_media(path: Path) -> bool:
    """By the extension alone, in any case."""
    return path.suffix.lower() in STILL_EXTENSIONS | VIDEO_EXTENSIONS


def check_readable(path: Path) -> None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if path.is_dir() else "a device or a pipe"
            raise InputError(f"{path} is {kind}, not a file")
        path.open("rb").close()
    except FileNotFoundError, NotADirectoryError:
        raise MissingInputError(without_secrets(f"{path} does not exist")) from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if status.st_size == 0:
        raise InputError(f"{path} is empty")


def open_source(path: str | PathLike[str], span: Span | None = None, threads: int = 0) -> Source:
    """Open a video or a still, told apart by content. A still ignores `span`."""
    path = as_typed(path)
    check_readable(path)
    return open_still(path) or VideoSource(path, span or Span(), threads)
