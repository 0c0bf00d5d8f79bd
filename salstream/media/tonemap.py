"""HLG and PQ to BT.709 SDR, after ITU-R BT.2100 and the reference white of BT.2408."""

from functools import cache

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from salstream.jit import kernel
from salstream.media.colour import BT709, BT2020, HLG, RGB, Colour, convert
from salstream.media.planes import Plane, padded_planes

SDR = Colour()
WHITE_NITS = 203
HLG_PEAK_NITS = 1000
KNEE = 0.5  # light up to this share of reference white is left alone; the rest rolls off
_STEPS = 4095

_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
Table = NDArray[np.float32]


def tone_map(frame: VideoFrame, colour: Colour, layout: str, size: tuple[int, int]) -> VideoFrame:
    """An HDR frame at `size` as `SDR`, in the layout yuv420p or yuv444p."""
    matrix = BT2020 if colour.matrix == RGB else colour.matrix
    coded = Colour(matrix, False, colour.primaries, colour.transfer)
    deep = convert(frame, colour, f"{layout}10le", coded, size)
    out = VideoFrame(*size, layout)
    _tone_map(
        padded_planes(deep), padded_planes(out), *size, int(layout == "yuv420p"), *_tables(coded)
    )
    return out


@cache
def _tables(colour: Colour) -> tuple[Table, ...]:
    signal = np.linspace(0, 1, _STEPS + 1)
    if colour.transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
        gain = HLG_PEAK_NITS / WHITE_NITS * signal**0.4  # system gamma 1.2, by root of luminance
    else:
        power = signal ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** 6.27739
        gain = np.full_like(signal, 10_000 / WHITE_NITS)
    encode = signal ** (2 / 2.4)  # BT.1886, by root of light, which keeps the shadows' steps fine

    level = np.interp((np.arange(1024) - 64) / 876, signal, light)
    level *= np.interp(np.sqrt(level), signal, gain)
    over = np.maximum(level - KNEE, 0)
    grey = 219 * (level - over + over * (1 - KNEE) / (over + 1 - KNEE)) ** (1 / 2.4)

    to_rgb = np.linalg.inv(colour.rgb_to_yuv()) / (876, 896, 896) * _STEPS
    gamut = np.eye(3) if colour.primaries == BT709 else _BT2020_TO_BT709
    to_yuv = SDR.rgb_to_yuv() * [[219], [224], [224]]
    return tuple(
        np.ascontiguousarray(table, np.float32)
        for table in (to_rgb, light, gain, gamut, encode, to_yuv, grey)
    )


@kernel
def _times(m: Table, a: float, b: float, c: float) -> tuple[float, float, float]:
    return (
        m[0, 0] * a + m[0, 1] * b + m[0, 2] * c,
        m[1, 0] * a + m[1, 1] * b + m[1, 2] * c,
        m[2, 0] * a + m[2, 1] * b + m[2, 2] * c,
    )


@kernel
def _look_up(table: Table, position: float) -> float:
    return table[np.uint32(min(max(position, 0.0), _STEPS) + 0.5)]


@kernel
def _tone_map(
    deep: tuple[Plane, ...],
    out: tuple[Plane, ...],
    width: int,
    height: int,
    shift: int,
    to_rgb: Table,
    light: Table,
    gain: Table,
    gamut: Table,
    encode: Table,
    to_yuv: Table,
    grey: Table,
) -> None:
    """Map each chroma sample in full; the lumas that share it keep their detail through `grey`."""
    luma, out_luma = deep[0], out[0]
    for row in range((height + shift) >> shift):
        top = row << shift
        bottom = min(top + shift, height - 1)
        for column in range((width + shift) >> shift):
            left = column << shift
            right = min(left + shift, width - 1)
            y0, y1 = luma[top, left] & 1023, luma[top, right] & 1023
            y2, y3 = luma[bottom, left] & 1023, luma[bottom, right] & 1023
            mean = (y0 + y1 + y2 + y3 + 2) >> 2
            u, v = deep[1][row, column] - 512.0, deep[2][row, column] - 512.0
            r, g, b = _times(to_rgb, mean - 64.0, u, v)
            r, g, b = _look_up(light, r), _look_up(light, g), _look_up(light, b)
            scale = _look_up(gain, np.sqrt(0.2627 * r + 0.678 * g + 0.0593 * b) * _STEPS)
            r, g, b = _times(gamut, r, g, b)
            peak = max(r, g, b) * scale
            if peak > KNEE:  # one factor for all three, which keeps the hue
                scale *= (KNEE + (peak - KNEE) * (1 - KNEE) / (peak + 1 - 2 * KNEE)) / peak
            r = _look_up(encode, np.sqrt(max(r * scale, 0.0)) * _STEPS)
            g = _look_up(encode, np.sqrt(max(g * scale, 0.0)) * _STEPS)
            b = _look_up(encode, np.sqrt(max(b * scale, 0.0)) * _STEPS)
            y, u, v = _times(to_yuv, r, g, b)
            out[1][row, column] = np.uint8(u + 128.5)
            out[2][row, column] = np.uint8(v + 128.5)
            y += 16.5 - grey[mean]
            out_luma[top, left] = np.uint8(min(max(y + grey[y0], 16.0), 235.0))
            out_luma[top, right] = np.uint8(min(max(y + grey[y1], 16.0), 235.0))
            out_luma[bottom, left] = np.uint8(min(max(y + grey[y2], 16.0), 235.0))
            out_luma[bottom, right] = np.uint8(min(max(y + grey[y3], 16.0), 235.0))
