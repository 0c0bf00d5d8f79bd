"""An ICC profile for a wide gamut, such as Display P3. Pillow can make one only for sRGB."""

import struct

import numpy as np
from numpy.typing import ArrayLike

_D50 = np.array([0.9642, 1, 0.8249])  # the white that every profile is adapted to
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_SRGB_CURVE = 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045
_HEADER_BYTES = 128


def profile_with_primaries(points: ArrayLike) -> bytes:
    """A version 4 profile with sRGB's curve. `points` are x and y of red, green, blue and white."""
    x, y = np.transpose(points)
    xyz = np.array([x, y, 1 - x - y]) / y
    primaries, white = xyz[:, :3], xyz[:, 3]
    gains = (_BRADFORD @ _D50) / (_BRADFORD @ white)
    adaptation = np.linalg.inv(_BRADFORD) @ np.diag(gains) @ _BRADFORD
    to_xyz = adaptation @ (primaries * np.linalg.solve(primaries, white))
    tags = {
        b"desc": _text("Wide gamut with the sRGB curve"),
        b"cprt": _text("No copyright"),
        b"wtpt": b"XYZ \0\0\0\0" + _fixed(_D50),
        b"chad": b"sf32\0\0\0\0" + _fixed(adaptation),
    }
    for channel, column in zip((b"r", b"g", b"b"), to_xyz.T, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(column)
        tags[channel + b"TRC"] = b"para\0\0\0\0\0\3\0\0" + _fixed(_SRGB_CURVE)
    table, data = len(tags).to_bytes(4), b""
    start = _HEADER_BYTES + 4 + 12 * len(tags)
    for name, tag in tags.items():
        table += struct.pack(">4sII", name, start + len(data), len(tag))
        data += tag + bytes(-len(tag) % 4)
    header = struct.pack(
        ">I4xI12s3H6x4s28x12s48x",
        *(start + len(data), 0x0400_0000, b"mntrRGB XYZ ", 2027, 1, 1, b"acsp", _fixed(_D50)),
    )
    return header + table + data


def _fixed(values: ArrayLike) -> bytes:
    return np.rint(np.multiply(values, 65_536)).astype(">i4").tobytes()


def _text(text: str) -> bytes:
    encoded = text.encode("utf-16-be")
    return struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", len(encoded), 28) + encoded
