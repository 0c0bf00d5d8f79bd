"""Orientation, colour and shape, from a file to a file."""

import gc
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from PIL import Image

from salstream.errors import UsageError
from salstream.media.frame import Frame
from salstream.media.reading.files import open_source
from salstream.media.writing.writers import open_writer
from salstream.settings.encoding import Encoding
from tests.media.clips import colour_error, inspect, make_clip, number_of, pattern, quarters
from tests.media.jobs import transcode

TAKES = pytest.mark.parametrize("take", [Frame.canvas, Frame.picture])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_every_display_matrix_comes_out_upright(tmp_path, turns, mirrored):
    shown = pattern(0)
    stored = np.rot90(shown[:, ::-1] if mirrored else shown, -turns).copy()
    path = make_clip(tmp_path / "in.mp4", [stored] * 2, display=(90 * turns, mirrored))
    source, _ = transcode(path, tmp_path / "out.mp4", take=Frame.canvas)
    frame = next(source.frames())
    clip = inspect(tmp_path / "out.mp4")
    assert source.info.size == frame.size == clip.size == (64, 48)
    assert "DISPLAYMATRIX" not in clip.first.side_data
    assert frame.small_rgb(32, 24).shape == (24, 32, 3)
    for rgb in (frame.rgb, frame.small_rgb(32, 24), frame.picture().rgb(), clip.frames[0]):
        assert colour_error(rgb) <= 5


COLOURS = {
    "601": {"matrix": 6},
    "601 untagged": {"matrix": None},
    "709": {"matrix": 1},
    "2020": {"matrix": 9},
    "709 full": {"full_range": True},
    "601 full": {"matrix": 5, "full_range": True},
    "4:2:2": {"layout": "yuv422p"},
    "4:4:4": {"layout": "yuv444p"},
    "10 bit": {"layout": "yuv420p10le"},
    "10 bit 4:2:2 full": {"layout": "yuv422p10le", "full_range": True},
    "4:1:1": {"codec": "ffv1", "layout": "yuv411p"},
    "mjpeg": {"codec": "mjpeg", "layout": "yuvj422p", "matrix": 5, "full_range": True},
    "rgb": {"codec": "ffv1", "layout": "bgr0", "full_range": True},
    "planar rgb": {"codec": "ffv1", "layout": "gbrp10le", "full_range": True},
}


@TAKES
@pytest.mark.parametrize("kind", COLOURS)
def test_colours_survive(tmp_path, kind, take):
    path = make_clip(tmp_path / "in.mkv", 3, **COLOURS[kind])
    source, writer = transcode(path, tmp_path / "out.mp4", take=take)
    clip = inspect(tmp_path / "out.mp4")
    frame = next(source.frames())
    assert (clip.codec, clip.numbers, writer.notes) == ("h264", [0, 1, 2], [])
    keeps_range = take is Frame.picture and "rgb" not in kind and COLOURS[kind].get("full_range")
    assert clip.first.format.name == ("yuvj420p" if keeps_range else "yuv420p")
    assert (clip.first.colorspace == 2) == ("untagged" in kind)
    for rgb in (frame.rgb, frame.small_rgb(16, 12), clip.frames[0]):
        assert colour_error(rgb) <= 5


@TAKES
@pytest.mark.parametrize("layout", ["gray", "gray10le"])
def test_grey_stays_grey(tmp_path, layout, take):
    path = make_clip(tmp_path / "in.mkv", 25, codec="ffv1", layout=layout, full_range=True)
    transcode(path, tmp_path / "out.mp4", take=take)
    clip = inspect(tmp_path / "out.mp4")
    assert clip.numbers == list(range(25))
    assert np.ptp(quarters(clip.frames[0]), axis=1).max() <= 1


def test_a_guessed_matrix_is_tagged_once_the_size_would_change_the_guess(tmp_path):
    path = make_clip(tmp_path / "in.mp4", 1, size=(1280, 16), matrix=None)
    transcode(path, tmp_path / "out.mp4", take=lambda f: f.picture().cropped(0, 0, 64, 16))
    clip = inspect(tmp_path / "out.mp4")
    assert (clip.size, clip.first.colorspace) == ((64, 16), 1)


@pytest.mark.parametrize("transfer", [16, 18])
def test_hdr_is_kept_in_ten_bit_hevc_and_tone_mapped_for_overlays(tmp_path, transfer):
    path = make_clip(tmp_path / "in.mp4", 3, layout="yuv420p10le", matrix=9, transfer=transfer)
    source, _ = transcode(path, tmp_path / "kept.mp4")
    transcode(path, tmp_path / "drawn.mp4", take=Frame.canvas)
    _, writer = transcode(path, tmp_path / "h264.mp4", codec="h264")
    kept, drawn, h264 = (inspect(tmp_path / f"{name}.mp4") for name in ("kept", "drawn", "h264"))

    def tags(clip):
        frame = clip.first
        return frame.format.name, frame.colorspace, frame.color_primaries, frame.color_trc

    assert source.info.hdr
    assert (kept.codec, tags(kept)) == ("hevc", ("yuv420p10le", 9, 9, transfer))
    assert b"hvc1" in (tmp_path / "kept.mp4").read_bytes()
    assert colour_error(kept.frames[0]) <= 6
    assert tags(drawn) == tags(h264) == ("yuv420p", 1, 1, 1)
    assert "HDR" in writer.notes[0]
    frame = next(source.frames())
    for rgb in (drawn.frames[0], h264.frames[0], frame.small_rgb(16, 12)):
        assert np.abs(quarters(rgb) - quarters(frame.rgb)).max() <= 8


def test_a_pass_does_not_keep_its_first_frame(tmp_path):
    source = open_source(make_clip(tmp_path / "in.mp4", size=(66, 50)))
    with open_writer(tmp_path / "out.mp4", source, Encoding()) as writer:
        for frame in islice(frames := source.frames(), 6):
            writer.write(frame.picture())
        gc.collect()
        alive = [each for each in gc.get_objects() if type(each) is av.VideoFrame]
        times = [each.pts for each in alive if each.width == 66]
        frames.close()
    assert frame.av.pts in times
    assert 0 not in times


def test_hdr10_keeps_its_mastering_display_and_light_levels(tmp_path):
    display = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    params = {"x265-params": f"log-level=none:master-display={display}:max-cll=900,300"}
    hdr10 = {
        "codec": "libx265",
        "layout": "yuv420p10le",
        "matrix": 9,
        "transfer": 16,
        "options": params,
    }
    path = make_clip(tmp_path / "in.mp4", 2, display=(90, False), **hdr10)
    transcode(path, tmp_path / "out.mp4")
    before, after = (inspect(each).first.side_data for each in (path, tmp_path / "out.mp4"))
    for kind in ("MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"):
        assert bytes(after[kind]) == bytes(before[kind])


@TAKES
@pytest.mark.parametrize("turned", [False, True])
def test_non_square_pixels_keep_their_shape(tmp_path, turned, take):
    path = make_clip(tmp_path / "in.mp4", 2, pixel_aspect=Fraction(2), display=(90 * turned, False))
    source, _ = transcode(path, tmp_path / "out.mp4", take=take)
    clip = inspect(tmp_path / "out.mp4")
    width, height = source.info.size
    assert Fraction(width, height) == (Fraction(48, 128) if turned else Fraction(128, 48))
    assert Fraction(*clip.size) * clip.pixel_aspect == Fraction(width, height)
    assert next(source.frames()).rgb.shape == (height, width, 3)


@TAKES
@pytest.mark.parametrize("size", [(65, 49), (64, 49), (3, 3), (2, 2), (1, 1), (1, 40), (300, 2)])
def test_odd_and_tiny_sizes_lose_at_most_a_pixel(tmp_path, size, take):
    path = make_clip(tmp_path / "in.mkv", 3, size=size, codec="libvpx-vp9")
    source, _ = transcode(path, tmp_path / "out.mp4", take=take)
    clip = inspect(tmp_path / "out.mp4")
    assert source.info.size == size
    assert next(source.frames()).small_rgb(20, 10).shape == (10, 20, 3)
    assert len(clip.frames) == 3
    assert np.abs(np.subtract(clip.size, size)).max() <= 1


def test_interlacing_is_removed_frame_for_frame(tmp_path):
    frames = np.full((8, 48, 96, 3), 30, np.uint8)
    for n, frame in enumerate(frames):
        frame[0::2, 10 * n : 10 * n + 5] = frame[1::2, 10 * n + 5 : 10 * n + 10] = 220
    path = make_clip(tmp_path / "in.ts", list(frames), options={"x264-params": "tff=1"})
    transcode(path, tmp_path / "out.mp4")
    before, after = inspect(path), inspect(tmp_path / "out.mp4")

    def combing(clip):
        return np.abs(np.diff(clip.frames[4][..., 1].astype(int), axis=0)).mean()

    assert before.first.interlaced_frame and not after.first.interlaced_frame
    assert after.times == pytest.approx(np.arange(8) / 25)
    assert combing(after) < combing(before) / 5


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p10le"])
@pytest.mark.parametrize("later", [(128, 96), (32, 24), (48, 96)])
def test_a_size_that_changes_is_fitted_to_the_first(tmp_path, later, layout):
    first = make_clip(tmp_path / "a.h264", 3)
    second = make_clip(tmp_path / "b.h264", 3, size=later, matrix=6, layout=layout)
    (tmp_path / "in.h264").write_bytes(first.read_bytes() + second.read_bytes())
    transcode(tmp_path / "in.h264", tmp_path / "out.mp4")
    clip = inspect(tmp_path / "out.mp4")
    last = clip.frames[-1]
    assert clip.times == pytest.approx(np.arange(6) / 25)
    assert last.shape[:2] == (48, 64)
    if later == (48, 96):
        assert last[:, :16, :3].max() < 12
        last = last[:, 20:44]
    assert colour_error(last) <= 12 and number_of(last) == 2


def with_hole(frame):
    matte = np.full(frame.picture_size[::-1], 255, np.uint8)
    matte[:, :32] = 0
    return frame.picture().with_alpha(matte)


@pytest.mark.parametrize(("suffix", "codec"), [(".mov", "prores"), (".webm", "vp9")])
def test_alpha_is_written_read_and_kept(tmp_path, suffix, codec):
    cutout, again = tmp_path / f"cutout{suffix}", tmp_path / f"again{suffix}"
    transcode(make_clip(tmp_path / "in.mp4", 3), cutout, take=with_hole, content="cutout")
    source, _ = transcode(cutout, again, take=Frame.canvas)
    _, writer = transcode(cutout, tmp_path / "flat.mp4")
    assert source.info.alpha
    for clip in (inspect(cutout), inspect(again)):
        assert (clip.codec, clip.numbers) == (codec, [0, 1, 2])
        assert clip.frames[2][:, :28, 3].max() <= 3 and clip.frames[2][:, 36:, 3].min() >= 252
        assert colour_error(clip.frames[2]) <= 8
    assert "transparency" in writer.notes[0]
    assert quarters(inspect(tmp_path / "flat.mp4").frames[0])[0].max() <= 3
    assert next(source.frames()).small_rgb(16, 12)[3, 3].tolist() == pytest.approx([128] * 3, abs=3)


def test_an_opaque_lossy_animation_has_no_alpha(tmp_path):
    first, *rest = (Image.fromarray(pattern(n)) for n in range(3))
    first.save(tmp_path / "in.webp", append_images=rest, duration=100)
    assert not open_source(tmp_path / "in.webp").info.alpha


def test_a_cutout_is_refused_where_alpha_does_not_fit(tmp_path):
    with pytest.raises(UsageError, match="transparency"):
        transcode(make_clip(tmp_path / "in.mp4"), tmp_path / "out.mp4", content="cutout")


@pytest.mark.parametrize("name", ["in.gif", "in.png", "in.webp"])
@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
def test_an_animation_is_a_video(tmp_path, name, suffix):
    first, *rest = (Image.fromarray(pattern(n)) for n in range(3))
    first.save(tmp_path / name, append_images=rest, duration=[100, 300, 200], lossless=True)
    source, writer = transcode(tmp_path / name, tmp_path / f"out{suffix}")
    clip = inspect(tmp_path / f"out{suffix}")
    assert not source.info.still and source.damage == writer.notes == []
    assert clip.numbers == [0, 1, 2]
    assert clip.times == pytest.approx([0, 0.1, 0.4])
    assert clip.duration_s == pytest.approx(0.6, abs=0.01)
    assert colour_error(clip.frames[0]) <= 5


@pytest.mark.parametrize(
    ("suffix", "codec", "expected"),
    [
        (".MP4", "h265", "hevc"),
        (".mp4", "av1", "av1"),
        (".mp4", "mpeg4", "mpeg4"),
        (".webm", "vp8", "vp8"),
        (".mkv", "ffv1", "ffv1"),
        (".mov", "prores", "prores"),
        (".avi", "mjpeg", "mjpeg"),
        (".y4m", None, "rawvideo"),
    ],
)
def test_codecs_by_name(tmp_path, capfd, suffix, codec, expected):
    path = make_clip(tmp_path / "in.mp4", 3, matrix=6)
    transcode(path, tmp_path / f"out{suffix}", codec=codec, preset="ultrafast")
    clip = inspect(tmp_path / f"out{suffix}")
    assert (clip.codec, clip.numbers) == (expected, [0, 1, 2])
    assert colour_error(clip.frames[0]) <= 8
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp8", "vp9", "av1"])
@pytest.mark.parametrize(
    "options", [{"preset": "ultrafast", "crf": 0}, {"preset": "slow"}, {"bitrate": "200k"}]
)
def test_presets_and_rates_suit_every_encoder(tmp_path, codec, options):
    path = make_clip(tmp_path / "in.mp4", 2, size=(128, 96))
    transcode(path, tmp_path / "out.mkv", codec=codec, **options)
    assert inspect(tmp_path / "out.mkv").numbers == [0, 1]


def test_drawing_harms_neither_the_frame_nor_the_decoder(tmp_path):
    seen = []
    for frame in open_source(make_clip(tmp_path / "in.mp4")).frames():
        for plane in frame.canvas().planes:
            plane[...] = 0
        with pytest.raises(ValueError, match="read-only"):
            frame.picture().planes[0][...] = 0
        seen.append((number_of(frame.rgb), colour_error(frame.rgb) <= 5))
    assert seen == [(n, True) for n in range(10)]


def test_the_small_copy_does_not_alias():
    stripes = np.zeros((270, 1920, 3), np.uint8)
    stripes[:, ::3] = 255
    yuv = av.VideoFrame.from_ndarray(stripes, "rgb24").reformat(format="yuv420p")
    for frame in (Frame.from_array(stripes), Frame.from_av(yuv)):
        assert np.abs(frame.small_rgb(320, 45)[:, 1:-1].astype(int) - 85).max() <= 6


def test_a_camera_array_becomes_tagged_yuv():
    frame = Frame.from_array(pattern(3)[..., ::-1], 1.5, "bgr")
    canvas = frame.canvas()
    assert (frame.time, canvas.layout, canvas.stamp.seconds) == (1.5, "yuv420p", 1.5)
    assert np.array_equal(frame.rgb, pattern(3))
    corner = [int(plane[2, 2]) for plane in canvas.planes]
    assert corner == pytest.approx(canvas.colour.yuv(pattern(3)[0, 0]).tolist(), abs=1)
