from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from salstream.media.colour import BT2020, HLG, Colour
from salstream.media.frame import Frame
from salstream.media.reading.files import open_source
from salstream.media.writing.encoders import choose_encoder
from salstream.media.writing.regions import RegionFrame, region_options, why_no_regions
from salstream.media.writing.video_writer import VideoWriter
from salstream.settings.encoding import PRESETS, Encoding
from tests.media.clips import make_clip
from tests.media.quantisers import read_qps

SIZE = 200, 120  # no whole number of macroblocks
SHAPE = 8, 13


def encode(path, tables, block=16, hdr=False, gain=1, **settings):
    """Noise, so that every macroblock is coded and has a QP of its own. Gives the pictures."""
    rng, encoding, pictures = np.random.default_rng(0), Encoding(**settings), []
    options, carrier = region_options(choose_encoder(path, encoding, "picture", hdr)), RegionFrame()
    with VideoWriter(path, None, encoding, "picture", options) as writer:
        for number, table in enumerate(tables):
            noise = (rng.integers(60, 200, (*SIZE[::-1], 3)) * gain).astype(np.uint8)
            picture = Frame.from_array(noise, number / 30).canvas()
            if hdr:
                picture = replace(picture, colour=Colour(BT2020, False, BT2020, HLG))
            pictures.append(writer.prepare(picture))
            writer.write(carrier.carry(pictures[-1], table, block))
    return pictures


@pytest.mark.parametrize(
    "settings", [{}, {"preset": "ultrafast"}, {"preset": "medium"}, {"bitrate": "2M"}], ids=str
)
def test_every_macroblock_of_every_frame_gets_its_offset(tmp_path, settings):
    rng = np.random.default_rng(1)
    # The first has few runs, so the table has to grow; the last leaves most of it unused.
    halves = np.tile(np.arange(SHAPE[1]) // 7 * 8, (SHAPE[0], 1))
    tables = np.array([halves, *(4 * rng.integers(0, 3, (3, *SHAPE))), 8 - halves])
    encode(tmp_path / "out.mp4", tables, **settings)
    for qps, table in zip(read_qps(tmp_path / "out.mp4"), tables, strict=True):
        rest = qps - table
        assert np.mean(abs(rest - np.median(rest)) <= 1) > 0.9


def test_a_fraction_of_a_step_counts(tmp_path):
    sizes, gain = [], np.linspace(0.3, 1, SIZE[0])[:, None]  # so that x264's own offsets differ
    for offset in (4, 4.5, 5):
        encode(tmp_path / f"{offset}.mp4", [np.full(SHAPE, offset)] * 3, gain=gain)
        sizes.append((tmp_path / f"{offset}.mp4").stat().st_size)
    assert sizes[0] > sizes[1] > sizes[2]


def test_a_block_can_span_macroblocks(tmp_path):
    table = np.indices((4, 7)).sum(axis=0) % 2 * 8
    encode(tmp_path / "out.mp4", [table], block=32)
    rest = read_qps(tmp_path / "out.mp4")[0] - np.kron(table, np.ones((2, 2)))[:, : SHAPE[1]]
    assert np.ptp(rest) <= 3


@pytest.mark.parametrize(
    ("preset", "hdr"), [("ultrafast", False), ("superfast", False), ("veryfast", True)]
)
def test_x265_quantises_twice_as_coarsely_for_six_steps(tmp_path, preset, hdr):
    table = np.zeros(SHAPE, int)
    table[4:] = 6
    path = tmp_path / "out.mp4"
    (source,) = encode(path, [table], hdr=hdr, codec="hevc", preset=preset, crf=12)
    (frame,) = open_source(path).frames()
    error = frame.picture().planes[0].astype(float) - source.planes[0]
    assert error[64:].std() / error[:64].std() == pytest.approx(2, abs=0.25)


def test_closed_captions_stay_with_their_frames(tmp_path):
    captions = b"\0\0\0\1\6\4\x0e\xb5\x00\x31GA94\3\x41\xff\xfc\x94\x20\xff\x80"
    raw = make_clip(tmp_path / "in.h264", 1).read_bytes()
    at = raw.index(b"\0\0\1\x65")
    (tmp_path / "in.h264").write_bytes(raw[:at] + captions + raw[at:])
    source = open_source(tmp_path / "in.h264")
    with VideoWriter(tmp_path / "out.mp4", source, Encoding()) as writer:
        for frame in source.frames():
            picture = writer.prepare(frame.picture())
            writer.write(RegionFrame().carry(picture, np.full((3, 4), 5), 16))
    with av.open(tmp_path / "out.mp4") as container:
        assert bytes(next(container.decode(video=0)).side_data["A53_CC"]) == b"\xfc\x94\x20"


def test_encoders_that_would_ignore_regions_are_known():
    def why(**settings):
        return why_no_regions(choose_encoder(Path("a.mkv"), Encoding(**settings), "picture"))

    assert not any(why(codec=codec, preset=p) for codec in ("h264", "hevc") for p in PRESETS)
    assert all(why(codec=codec) for codec in ("vp8", "vp9", "av1", "ffv1", "prores", "mpeg4"))
    assert why(crf=0) and why(crf=0.5) and not why(crf=1)
