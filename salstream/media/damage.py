"""Telling what a damaged video has lost."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer

from salstream.media.demux import family

_EBML_SEGMENT = 0x18538067


@dataclass
class Losses:
    """The tally of one pass over a video."""

    undecodable: int = 0
    blemished: int = 0
    gaps: int = 0
    first_s: float | None = None
    cut_short_s: float | None = None

    def seen_at(self, time_s: float) -> None:
        if self.first_s is None:
            self.first_s = max(time_s, 0.0)

    def lines(self) -> list[str]:
        counts = (
            (self.undecodable, "frame", "could not be decoded"),
            (self.blemished, "frame", "had damaged parts"),
            (self.gaps, "part", "of the file could not be read"),
        )
        parts = [f"{n} {noun}{'s' * (n > 1)} {what}" for n, noun, what in counts if n]
        lines = [f"{', '.join(parts)} (first near {self.first_s or 0:.2f} s)"] if parts else []
        if self.cut_short_s is not None:
            lines.append(f"the file is cut short: what came after {self.cut_short_s:.2f} s is lost")
        return lines


def is_cut_short(path: Path, container: InputContainer) -> bool:
    """Whether the file's structure points past its last byte. Durations lie, so none is used."""
    size = path.stat().st_size
    kind = family(container)
    if kind == "mov":
        last = (stream.index_entries[-1] for stream in container.streams if stream.index_entries)
        if any(entry.pos + entry.size > size for entry in last):
            return True
    with path.open("rb") as file:
        if kind == "matroska":
            return _matroska_end(file, size) > size
        if kind == "avi":
            declared = int.from_bytes(file.read(8)[4:], "little")
            return size < declared < 0xFFFFFFFF
        if kind == "mpegts":
            return all(size % packet_bytes for packet_bytes in (188, 192, 204))
        if kind == "gif":
            file.seek(max(0, size - 64))
            return not file.read().rstrip(b"\0\r\n").endswith(b"\0;")
    return False


def _matroska_end(file: BinaryIO, size: int) -> int:
    """Where the last element ends, entering those that a live recorder left without a length."""
    while file.tell() < size:
        name, _ = _ebml_number(file)
        number, length = _ebml_number(file)
        if not name or not number:
            break
        unknown = (1 << 7 * length) - 1
        if number & unknown != unknown:
            file.seek(min(number & unknown, size), io.SEEK_CUR)
            if name == _EBML_SEGMENT:
                break
    return file.tell()


def _ebml_number(file: BinaryIO) -> tuple[int, int]:
    """A variable-length integer with its marker bit, and its length in bytes."""
    first = file.read(1)
    if first in (b"", b"\0"):
        return 0, 0
    length = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(length - 1)), length
