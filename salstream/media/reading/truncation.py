"""Telling from its structure that a video file stops early. Durations lie, so none is used."""

import io
import math
from pathlib import Path
from typing import BinaryIO

from av.container import InputContainer
from av.video.stream import VideoStream

from salstream.media.reading.demux import family

_EBML_SEGMENT = 0x18538067
_JPEG_START, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
_TAIL_BYTES = 1 << 16  # holds the longest page of Ogg
_OGG_HEADER_BYTES, _FLV_HEADER_BYTES = 27, 11


def is_cut_short(path: Path, video: VideoStream) -> bool:
    """False for the formats that keep no account of their length, such as raw HEVC."""
    container = video.container
    assert isinstance(container, InputContainer)
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _TAIL_BYTES))
        tail = file.read(_TAIL_BYTES)
        file.seek(0)
        match family(container):
            case "mov":
                indexes = (stream.index_entries for stream in container.streams)
                return any(index[-1].pos + index[-1].size > size for index in indexes if index)
            case "matroska":
                return _matroska_end(file, size) > size
            case "avi":
                return size < int.from_bytes(file.read(8)[4:], "little") < 0xFFFFFFFF
            case "mpegts":
                return not any(_ends_a_packet(tail, size, each) for each in (188, 192, 204))
            case "flv":
                return _flv_end(file) > size
            case "ogg":
                page = tail[tail.rfind(b"OggS") :]
                count = int.from_bytes(page[_OGG_HEADER_BYTES - 1 : _OGG_HEADER_BYTES])
                lengths = page[_OGG_HEADER_BYTES:][:count]
                return len(page) < _OGG_HEADER_BYTES + count + sum(lengths)
            case "dv":
                return all(size % frame_bytes for frame_bytes in (120_000, 144_000))
            case "yuv4mpegpipe":
                header, marker = file.readline(1024), file.readline(1024)
                return (size - len(header)) % (len(marker) + _raw_bytes(video)) != 0
            case "gif":
                return not tail.rstrip(b"\0\r\n").endswith(b"\0;")
            case "apng":
                return b"IEND" not in tail
            case "mjpeg" | "jpeg_pipe":
                return tail.rfind(_JPEG_END) <= tail.rfind(_JPEG_START)
    return False


def _ends_a_packet(tail: bytes, size: int, packet_bytes: int) -> bool:
    """A capture can begin inside a packet, so the sync bytes count as well as the size."""
    last = -204 if packet_bytes == 204 else -188  # the extra bytes of 192 come first
    return size % packet_bytes == 0 or tail[last::-packet_bytes][:3] == b"GGG"


def _raw_bytes(video: VideoStream) -> int:
    assert video.cctx.format is not None
    parts = video.cctx.format.components
    return sum(part.width * part.height * math.ceil(part.bits / 8) for part in parts)


def _flv_end(file: BinaryIO) -> int:
    """Where the last tag ends. Four bytes stand before each, for reading backwards."""
    end = int.from_bytes(file.read(9)[5:])
    while file.seek(end + 4) and (header := file.read(4))[:1] in (b"\x08", b"\x09", b"\x12"):
        end += 4 + _FLV_HEADER_BYTES + int.from_bytes(header[1:])
    return end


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
