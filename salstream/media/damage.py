"""Telling what a damaged video has lost."""

import io
import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer

from salstream.media.demux import Packet, Packets, family

_EBML_SEGMENT = 0x18538067
_BETWEEN_BLOCKS_BYTES = 256  # more than Matroska's headers take
# What else may stand between clusters: cues, tags, a seek head, attachments, chapters or padding.
_NOT_A_CLUSTER = re.compile(
    rb"\x1cS\xbbk|\x12T\xc3g|\x11M\x9bt|\x19A\xa4i|\x10C\xa7p|\xec[^\0].{0,7}\0{32}", re.DOTALL
)
_JOIN_PACKETS = 64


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


class Gaps:
    """Watches the packets of all streams for signs that bytes are missing between them."""

    def __init__(self, path: Path, packets: Packets) -> None:
        self.counted = 0
        self._path, self._packets = path, packets
        self._is_matroska = family(packets.container) == "matroska"
        self._seen = self._failed_reads = self._jumps = self._end = 0
        self._quiet_until = 0
        self._recent: deque[int] = deque(maxlen=_JOIN_PACKETS)

    def found_at(self, packet: Packet) -> bool:
        self._seen += 1
        if self._packets.jumps > self._jumps:
            # Where two transport streams were joined, packet counters break with nothing lost.
            self._jumps, self._quiet_until = self._packets.jumps, self._seen + _JOIN_PACKETS
            self.counted -= sum(seen > self._seen - _JOIN_PACKETS for seen in self._recent)
            self._recent.clear()
        skipped = self._is_matroska and self._skipped_to(packet)
        flagged = packet.is_corrupt and self._seen > self._quiet_until
        return self.found_at_end() or skipped or flagged

    def found_at_end(self) -> bool:
        before, self._failed_reads = self._failed_reads, self._packets.failed_reads
        return self._failed_reads > before

    def count(self) -> None:
        self.counted += 1
        self._recent.append(self._seen)

    def _skipped_to(self, packet: Packet) -> bool:
        """Matroska's reader passes over a broken cluster with no error: only positions tell."""
        end, position = self._end, packet.pos or 0
        extra = sum(data.data_size for data in packet.iter_sidedata())
        self._end = max(end, position) + packet.size + extra  # laced packets share a position
        if not 0 < end < position - _BETWEEN_BLOCKS_BYTES:
            return False
        with self._path.open("rb") as file:
            file.seek(end - 16)
            return not _NOT_A_CLUSTER.search(file.read(_BETWEEN_BLOCKS_BYTES))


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
