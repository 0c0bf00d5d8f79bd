import av
import numpy as np
import pytest

from salstream.media.colour import BT2020, HLG, PQ, Colour
from salstream.media.planes import planes_of
from salstream.media.tonemap import tone_map


def reference(y, u, v, transfer):
    """BT.2100 and the tone curve, written out per pixel: 10-bit codes to 8-bit BT.709 codes."""
    y, u, v = (y - 64.0) / 876, (u - 512.0) / 896, (v - 512.0) / 896
    signal = np.stack([y + 1.4746 * v, y - 0.16455 * u - 0.57135 * v, y + 1.8814 * u], -1).clip(
        0, 1
    )
    if transfer == PQ:
        power = signal ** (32 / 2523)
        nits = 10_000 * ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (
            8192 / 1305
        )
    else:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, upper)
        nits = 1000 * scene * (scene @ [0.2627, 0.678, 0.0593])[..., None] ** 0.2
    to_2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
    light = (nits / 203 @ np.linalg.inv(to_2020).T).clip(0)
    peak = light.max(-1, keepdims=True).clip(0.5)
    rgb = (light * (1 - 0.25 / peak) / peak) ** (1 / 2.4)
    luma = rgb @ [0.2126, 0.7152, 0.0722]
    return np.array(
        [16 + 219 * luma, 128 + (rgb[..., 2] - luma) * 120.716, 128 + (rgb[..., 0] - luma) * 142.24]
    )


def mapped(codes, transfer, layout):
    height, width = codes[0].shape
    frame = av.VideoFrame(width, height, f"{layout}10le")
    for plane, values in zip(planes_of(frame), codes, strict=True):
        plane[...] = values
    return planes_of(
        tone_map(frame, Colour(BT2020, False, BT2020, transfer), layout, (width, height))
    )


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_the_kernel_follows_the_reference(transfer):
    rng = np.random.default_rng(0)
    codes = [rng.integers(64, 941, (37, 51)), *rng.integers(412, 613, (2, 37, 51))]
    error = np.abs(mapped(codes, transfer, "yuv444p") - reference(*codes, transfer))
    assert error.mean() < 0.4 and np.quantile(error, 0.995) < 1.5


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (7, 4), (33, 9)])
def test_subsampled_greys_keep_every_detail(size):
    luma = np.random.default_rng(1).integers(64, 941, size[::-1])
    y, u, v = mapped([luma, 512, 512], HLG, "yuv420p")
    assert np.abs(y - reference(luma, 512, 512, HLG)[0]).max() < 1.5
    assert np.all(u == 128) and np.all(v == 128)


@pytest.mark.parametrize(("transfer", "white"), [(PQ, 0.58), (HLG, 0.75)])
def test_reference_white_is_bright_with_room_above(transfer, white):
    luma = np.array([[64, round(64 + 876 * white), 940]])
    black, paper, peak = mapped([luma, 512, 512], transfer, "yuv444p")[0][0]
    assert black == 16 and 205 < paper < 215 and peak > 225
