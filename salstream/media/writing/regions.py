"""A quantiser offset for each block of a frame, and which encoders honour it.

PyAV has no call that adds side data. FFmpeg's `addroi` filter adds one rectangle to a frame, so a
blank frame goes through it until it has room for a table, which is then written over in place.
"""

import ctypes
from dataclasses import replace
from fractions import Fraction

import numpy as np
from av import VideoFrame
from av.filter import Graph
from numpy.typing import NDArray

from salstream.media.picture import Picture
from salstream.media.planes import planes_of
from salstream.media.writing.encoders import Encoder

MACROBLOCK = 16

# AVRegionOfInterest: its own size, top, bottom, left, right, and the offset as a fraction.
_SLOT_INTS = 7
_SLOT_BYTES = 4 * _SLOT_INTS
_SLOTS_A_PASS = 64
_PARTS = 4  # of a QP step: encoders add the offset to their own before they round


def why_no_regions(encoder: Encoder) -> str | None:
    """The reason that this encoder would ignore regions, or None if it honours them."""
    if encoder.name not in ("libx264", "libx265"):
        return f"regions need x264 or x265, not {encoder.name}"
    if encoder.name == "libx264" and float(encoder.options.get("crf", 1)) < 1:
        return "a CRF under 1 is lossless"
    return None


def region_options(encoder: Encoder) -> dict[str, str]:
    """Regions ride on adaptive quantisation, which the quickest presets switch off."""
    preset = encoder.options.get("preset")
    if encoder.name == "libx264" and preset == "ultrafast":
        return {"aq-mode": "1"}
    if encoder.name == "libx265" and preset in ("ultrafast", "superfast"):
        return {"x265-params": "aq-mode=2:aq-strength=1"}
    return {}


class RegionFrame:
    """Carries pictures of one size and format to an encoder, each with its offsets.

    It is one frame, used again and again: x264 and x265 copy what they are given at once.
    """

    def __init__(self) -> None:
        self._frame: VideoFrame | None = None

    def carry(self, picture: Picture, offsets_qp: np.ndarray, block: int) -> Picture:
        """`picture` with an offset for each square of `block` pixels, valid until the next call."""
        table = _runs(offsets_qp, block, qp_range=51 + 6 * (picture.depth_bits - 8))
        if "A53_CC" in picture.av.side_data:  # closed captions stay only on their own frame
            frame = _with_slots(picture.av, len(table))
        else:
            frame = self._frame or VideoFrame(*picture.size, picture.layout)
            frame = self._frame = _with_slots(frame, len(table))
            for plane, target in zip(picture.planes, planes_of(frame), strict=True):
                target[...] = plane
        padded = np.tile(np.array([_SLOT_BYTES, 0, 0, 0, 0, 0, 1], np.int32), (_slots(frame), 1))
        padded[: len(table)] = table
        address = frame.side_data["REGIONS_OF_INTEREST"].buffer_ptr
        ctypes.memmove(address, padded.ctypes.data, padded.nbytes)
        return replace(picture, av=frame)


def _runs(offsets_qp: np.ndarray, block: int, qp_range: int) -> NDArray[np.int32]:
    """A slot for each run of equal offsets along a row. Encoders clip them to the frame."""
    parts = np.rint(offsets_qp * _PARTS)
    rows, columns = np.nonzero(np.diff(parts, axis=1, prepend=parts[:, :1] - 1))
    ends = np.roll(columns, -1)
    ends[ends == 0] = offsets_qp.shape[1]
    table = np.empty((len(rows), _SLOT_INTS), np.int32)
    table[:, 0], table[:, 5], table[:, 6] = _SLOT_BYTES, parts[rows, columns], _PARTS * qp_range
    table[:, 1:5] = np.column_stack([rows, rows + 1, columns, ends]) * block
    return table


def _slots(frame: VideoFrame) -> int:
    regions = frame.side_data.get("REGIONS_OF_INTEREST")
    return regions.buffer_size // _SLOT_BYTES if regions else 0


def _with_slots(frame: VideoFrame, count: int) -> VideoFrame:
    if _slots(frame) >= count:
        return frame
    graph = Graph()
    graph.threads = 1
    frame.pts, frame.time_base = 0, Fraction(1, 25)
    adders = [graph.add("addroi") for _ in range(_SLOTS_A_PASS)]
    graph.link_nodes(graph.add_buffer(frame), *adders, graph.add("buffersink")).configure()
    while _slots(frame) < count:
        graph.vpush(frame)
        frame = graph.vpull()
    regions = frame.side_data["REGIONS_OF_INTEREST"]
    if ctypes.c_uint32.from_address(regions.buffer_ptr).value != _SLOT_BYTES:
        raise RuntimeError("this FFmpeg lays out regions of interest in an unknown way")
    return frame
