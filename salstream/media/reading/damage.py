"""Telling what a damaged video has lost."""

import re
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from salstream.media.reading.demux import Packet, Packets, family
from salstream.plurals import counted

_BETWEEN_BLOCKS_BYTES = 256  # more than Matroska's headers take
# What else may stand between clusters: cues, tags, a seek head, attachments, chapters or padding.
_NOT_A_CLUSTER = re.compile(
    rb"\x1cS\xbbk|\x12T\xc3g|\x11M\x9bt|\x19A\xa4i|\x10C\xa7p|\xec[^\0].{0,7}\0{32}", re.DOTALL
)
_JOIN_PACKETS = 64
_TABLES_BYTES = 1024  # what a transport stream puts before its first picture
_FIRST_TABLE = b"G\x40\x00\x10"  # the header of a programme table whose counter is at 0
_FIRST_PICTURE = re.compile(rb"(....)?G[\x40-\x5f].[\x10\x30]", re.DOTALL)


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
        parts = [f"{counted(n, noun)} {what}" for n, noun, what in counts if n]
        lines = [f"{', '.join(parts)} (first near {self.first_s or 0:.2f} s)"] if parts else []
        if self.cut_short_s is not None:
            lines.append(f"the file is cut short: what came after {self.cut_short_s:.2f} s is lost")
        return lines


class Gaps:
    """Watches the packets of all streams for signs that bytes are missing between them."""

    def __init__(self, path: Path, packets: Packets) -> None:
        self.counted = 0
        self._path, self._packets = path, packets
        self._family = family(packets.container)
        self._seen = self._failed_reads = self._jumps = self._end = 0
        self._quiet_until = 0
        self._recent: deque[int] = deque(maxlen=_JOIN_PACKETS)

    def found_at(self, packet: Packet) -> bool:
        self._seen += 1
        if self._packets.jumps > self._jumps or self._starts_afresh(packet):
            # Where two transport streams were joined, packet counters break with nothing lost.
            self._jumps, self._quiet_until = self._packets.jumps, self._seen + _JOIN_PACKETS
            self.counted -= sum(seen > self._seen - _JOIN_PACKETS for seen in self._recent)
            self._recent.clear()
        skipped = self._family == "matroska" and self._skipped_to(packet)
        flagged = packet.is_corrupt and self._seen > self._quiet_until
        return self.found_at_end() or skipped or flagged

    def found_at_end(self) -> bool:
        before, self._failed_reads = self._failed_reads, self._packets.failed_reads
        return self._failed_reads > before

    def count(self) -> None:
        self.counted += 1
        self._recent.append(self._seen)

    def _starts_afresh(self, packet: Packet) -> bool:
        """Whether a transport stream's counters begin again here, though its clock may run on."""
        if self._family != "mpegts" or not packet.is_keyframe or (packet.pos or 0) < _TABLES_BYTES:
            return False
        with self._path.open("rb") as file:
            file.seek((packet.pos or 0) - _TABLES_BYTES)
            tables, header = file.read(_TABLES_BYTES), file.read(8)
        return _FIRST_TABLE in tables and bool(_FIRST_PICTURE.match(header))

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
