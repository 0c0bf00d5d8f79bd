"""Telling which kind of live source the user named."""

import os
from os import PathLike
from pathlib import Path

from salstream.media.live.camera import Camera
from salstream.media.live.feed import Feed, Notify
from salstream.media.live.network import NetworkStream
from salstream.media.live.paced import PacedFile
from salstream.media.reading.files import is_media
from salstream.media.urls import is_url, may_hold_password
from salstream.settings.encoding import Span
from salstream.settings.live import Capture

type LiveSource = int | str | PathLike[str] | None


def file_name(source: LiveSource) -> str | None:
    """The source's name if it is meant as a file, even a missing one."""
    if source is None or isinstance(source, int):
        return None
    text = os.fspath(source)
    if (
        is_url(text)
        or _is_index(text)
        or text.startswith(("/dev/video", "/dev/v4l/", "\\\\?\\usb"))
    ):
        return None
    if os.path.exists(text):  # noqa: PTH110 (`Path` takes an empty name for the current folder)
        return None if Path(text).is_char_device() else text
    looks_like_one = not isinstance(source, str) or is_media(Path(text))
    return text if looks_like_one and not may_hold_password(text) else None


def _is_index(text: str) -> bool:
    return text.strip().isdecimal() and len(text) < 10


def open_feed(source: LiveSource, capture: Capture, notify: Notify) -> Feed:
    """Find the source, or say why it cannot be had. Nothing is captured until `Feed.start`."""
    wanted = source if source is None or isinstance(source, int) else os.fspath(source)
    feed: Feed
    if name := file_name(source):
        feed = PacedFile(name, capture, notify)
    elif isinstance(wanted, str) and is_url(wanted):
        feed = NetworkStream(wanted, capture, notify)
    else:
        index = int(wanted) if isinstance(wanted, str) and _is_index(wanted) else wanted
        feed = Camera(index, capture, notify)
    if (capture.size or capture.fps) and not isinstance(feed, Camera):
        notify(f"size and fps choose a camera's mode: {feed.name} keeps its own")
    if (capture.loop or capture.span != Span()) and not isinstance(feed, PacedFile):
        notify(f"start, end and loop are for files: they do not apply to {feed.name}")
    return feed
