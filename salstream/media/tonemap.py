"""HLG and PQ to BT.709 SDR, after ITU-R BT.2100 and the reference white of BT.2408."""

from functools import cache

import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation
from numpy.typing import NDArray

from salstream.jit import kernel
from salstream.media.colour import BT709, BT2020, HLG, PRECISE, RGB, Colour, convert
from salstream.media.planes import Plane, padded_planes

SDR = Colour()
WHITE_NITS = 203
HLG_PEAK_NITS = 1000
KNEE = 0.5  # light up to this share of reference white is left alone; the rest rolls off
_STEPS = 4095
_ZERO, _HALF, _ONE, _KNEE, _SCALE = map(np.float32, (0, 0.5, 1, KNEE, _STEPS))
_RED, _GREEN, _BLUE = map(np.float32, (0.2627, 0.678, 0.0593))

_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)
type Table = NDArray[np.float32]


def tone_map(
    frame: VideoFrame,
    colour: Colour,
    layout: str,
    size: tuple[int, int],
    interpolation: Interpolation = PRECISE,
) -> VideoFrame:
    """An HDR frame at `size` as `SDR`, in the layout yuv420p or yuv444p."""
    matrix = BT2020 if colour.matrix == RGB else colour.matrix
    coded = Colour(matrix, False, colour.primaries, colour.transfer)
    deep = convert(frame, colour, f"{layout}10le", coded, size, interpolation)
    out = VideoFrame(*size, layout)
    shift, columns = int(layout == "yuv420p"), out.planes[1].width
    work, index = np.empty((5, columns), np.float32), np.empty(columns, np.uint16)
    # Planes with their padding are contiguous at any width, so one compilation serves them all.
    _tone_map(padded_planes(deep), padded_planes(out), *size, shift, _tables(coded), work, index)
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

    to_rgb = np.linalg.inv(colour.rgb_to_yuv()) / (876, 896, 896)
    gamut = np.eye(3) if colour.primaries == BT709 else _BT2020_TO_BT709
    to_yuv = SDR.rgb_to_yuv() * [[219], [224], [224]]
    return tuple(
        np.ascontiguousarray(table, np.float32)
        for table in (to_rgb, light, gain, gamut, encode, to_yuv, grey)
    )


# The kernel works a row at a time, in short loops over float32, which LLVM turns into vector code.


@kernel
def _multiply(matrix: Table, a: Table, b: Table, c: Table) -> None:
    m0, m1, m2 = matrix[0, 0], matrix[0, 1], matrix[0, 2]
    m3, m4, m5 = matrix[1, 0], matrix[1, 1], matrix[1, 2]
    m6, m7, m8 = matrix[2, 0], matrix[2, 1], matrix[2, 2]
    for i in range(a.size):
        x, y, z = a[i], b[i], c[i]
        a[i] = m0 * x + m1 * y + m2 * z
        b[i] = m3 * x + m4 * y + m5 * z
        c[i] = m6 * x + m7 * y + m8 * z


@kernel
def _look_up(table: Table, values: Table, index: NDArray[np.uint16]) -> None:
    """Replace values in [0, 1]."""
    for i in range(values.size):
        index[i] = np.int32(min(max(values[i], _ZERO), _ONE) * _SCALE + _HALF)
    for i in range(values.size):
        values[i] = table[index[i]]


@kernel
def _roll_off(r: Table, g: Table, b: Table, gain: Table) -> None:
    """To the root of display light. One factor serves all three, which keeps the hue."""
    for i in range(r.size):
        peak = max(max(max(r[i], g[i]), b[i]) * gain[i], _KNEE)
        rest = _ONE - _KNEE
        factor = gain[i] * (_ONE - rest * rest / (peak - _KNEE + rest)) / peak
        r[i] = np.sqrt(max(r[i] * factor, _ZERO))
        g[i] = np.sqrt(max(g[i] * factor, _ZERO))
        b[i] = np.sqrt(max(b[i] * factor, _ZERO))


@kernel
def _tone_map(
    deep: tuple[Plane, ...],
    out: tuple[Plane, ...],
    width: int,
    height: int,
    shift: int,
    tables: tuple[Table, ...],
    work: Table,
    index: NDArray[np.uint16],
) -> None:
    """Map each chroma sample in full; the lumas that share it keep their detail through `grey`."""
    to_rgb, light, gain, gamut, encode, to_yuv, grey = tables
    a, b, c, factor, mean = work[0], work[1], work[2], work[3], work[4]
    for row in range((height + shift) >> shift):
        top = row << shift
        bottom = min(top + shift, height - 1)
        upper, lower, u, v = deep[0][top], deep[0][bottom], deep[1][row], deep[2][row]
        for i in range(a.size):
            left = np.uint32(i << shift)
            right = np.uint32(min((i << shift) + shift, width - 1))
            total = np.int32(upper[left] + upper[right] + lower[left] + lower[right])
            mean[i] = grey[np.uint32((total + 2) >> 2 & 1023)]
            a[i] = np.float32(total) / np.float32(4) - np.float32(64)
        for i in range(a.size):
            b[i], c[i] = np.float32(u[i]) - np.float32(512), np.float32(v[i]) - np.float32(512)
        _multiply(to_rgb, a, b, c)
        for channel in (a, b, c):
            _look_up(light, channel, index)
        for i in range(a.size):
            factor[i] = np.sqrt(_RED * a[i] + _GREEN * b[i] + _BLUE * c[i])
        _look_up(gain, factor, index)
        _multiply(gamut, a, b, c)
        _roll_off(a, b, c, factor)
        for channel in (a, b, c):
            _look_up(encode, channel, index)
        _multiply(to_yuv, a, b, c)
        out_u, out_v = out[1][row], out[2][row]
        for i in range(a.size):
            out_u[i] = np.int32(b[i] + np.float32(128.5))
            out_v[i] = np.int32(c[i] + np.float32(128.5))
            a[i] += np.float32(16.5) - mean[i]
        for line in range(top, bottom + 1):
            source, target = deep[0][line], out[0][line]
            for i in range(width):
                luma = np.int32(a[np.uint32(i >> shift)] + grey[np.uint32(source[i] & 1023)])
                target[i] = min(max(luma, 16), 235)
