import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

from salstream.errors import InputError, UsageError
from salstream.media.frame import Frame
from salstream.media.reading.files import open_source
from salstream.media.writing.writers import default_suffix
from tests.media.clips import colour_error, pattern
from tests.media.jobs import transcode

TAG = ExifTags.Base
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(channels, dtype=np.uint8):
    values = np.random.default_rng(0).integers(1, np.iinfo(dtype).max, (21, 33, channels), dtype)
    return values.squeeze()


def load(path):
    with Image.open(path) as image:
        image.load()
        return image


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_comes_out_upright(tmp_path, orientation, suffix):
    image = Image.fromarray(noise(3))
    image.getexif()[TAG.Orientation] = orientation
    image.save(tmp_path / f"in{suffix}", exif=image.getexif())
    with (tmp_path / f"in{suffix}").open("rb") as file:
        shown = ImageOps.exif_transpose(Image.open(file))
    source, _ = transcode(tmp_path / f"in{suffix}", tmp_path / "out.png")
    out = load(tmp_path / "out.png")
    assert source.info.size == shown.size
    assert np.array_equal(out, shown) and np.array_equal(next(source.frames()).rgb, shown)
    assert TAG.Orientation not in out.getexif()


@pytest.mark.parametrize("suffix", [".png", ".TIFF"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_lossless_still_keeps_every_value(tmp_path, channels, dtype, suffix):
    cv2.imwrite(tmp_path / f"in{suffix}", noise(channels, dtype))
    expected = cv2.imread(tmp_path / f"in{suffix}", cv2.IMREAD_UNCHANGED)
    source, writer = transcode(tmp_path / f"in{suffix}", tmp_path / f"out{suffix}")
    assert source.info.still and source.info.alpha == (channels == 4)
    assert default_suffix(source) == suffix and writer.notes == []
    out = cv2.imread(tmp_path / f"out{suffix}", cv2.IMREAD_UNCHANGED)
    assert out.dtype == dtype and out.shape == noise(channels).shape
    assert np.array_equal(load(tmp_path / f"out{suffix}"), load(tmp_path / f"in{suffix}"))
    assert dtype == np.uint8 or np.array_equal(out, expected)


def test_lossless_webp_stays_lossless(tmp_path):
    Image.fromarray(noise(4)).save(tmp_path / "in.webp", lossless=True)
    transcode(tmp_path / "in.webp", tmp_path / "out.webp")
    assert np.array_equal(load(tmp_path / "out.webp"), noise(4))


def test_drawing_on_a_still_costs_no_colour_detail(tmp_path):
    Image.fromarray(noise(4)).save(tmp_path / "in.png")
    transcode(tmp_path / "in.png", tmp_path / "out.png", take=Frame.canvas)
    assert np.abs(np.asarray(load(tmp_path / "out.png"), int) - noise(4)).max() <= 2


@pytest.mark.parametrize("take", [Frame.canvas, Frame.picture])
@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("P", "a.png"),
        ("P", "a.gif"),
        ("LA", "a.png"),
        ("1", "a.png"),
        ("L", "a.JPG"),
        ("CMYK", "a.jpg"),
        ("RGB", "a.bmp"),
        ("RGB", "a.avif"),
        ("RGB", "a.webp"),
    ],
)
def test_every_mode_looks_the_same_after(tmp_path, mode, name, take):
    Image.fromarray(pattern(9, (65, 49))).convert(mode).save(tmp_path / name)
    transcode(tmp_path / name, tmp_path / f"out-{name}", take=take)
    before, after = load(tmp_path / name), load(tmp_path / f"out-{name}")
    assert (after.format, after.size) == (before.format, (65, 49))
    difference = np.asarray(after.convert("RGBA"), int) - np.asarray(before.convert("RGBA"))
    assert np.abs(difference).mean() < 2


def test_palette_transparency_is_kept_or_laid_on_white(tmp_path):
    image = Image.fromarray(pattern(0)).quantize(4)
    image.save(tmp_path / "in.png", transparency=image.getpixel((0, 0)))
    transcode(tmp_path / "in.png", tmp_path / "out.png")
    _, writer = transcode(tmp_path / "in.png", tmp_path / "out.jpg")
    assert load(tmp_path / "out.png").getpixel((0, 0))[3] == 0
    assert load(tmp_path / "out.jpg").getpixel((0, 0)) == (255, 255, 255)
    assert "transparency" in writer.notes[0]


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
def test_profile_and_tags_stay_and_the_place_goes(tmp_path, suffix, keep):
    exif = Image.Exif()
    exif[TAG.Copyright] = "CC0"
    exif[ExifTags.IFD.Exif] = {TAG.DateTimeOriginal: "2024:05:06 07:08:09"}
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "SOMEWHERE"}
    extras = {"exif": exif, "icc_profile": PROFILE, "xmp": b"<gps>SOMEWHERE</gps>"}
    Image.fromarray(pattern(0)).save(tmp_path / "in.jpg", **extras)
    transcode(tmp_path / "in.jpg", tmp_path / f"out{suffix}", keep_location=keep)
    with Image.open(tmp_path / f"out{suffix}") as out:
        assert out.info["icc_profile"] == PROFILE and out.getexif()[TAG.Copyright] == "CC0"
        assert out.getexif().get_ifd(ExifTags.IFD.Exif)[TAG.DateTimeOriginal].startswith("2024")
    assert (b"SOMEWHERE" in (tmp_path / f"out{suffix}").read_bytes()) == keep


def test_a_sixteen_bit_png_keeps_its_profile(tmp_path):
    Image.fromarray(pattern(0)).save(tmp_path / "in.png", icc_profile=PROFILE)
    deep = noise(3, np.uint16)
    transcode(tmp_path / "in.png", tmp_path / "out.png", take=lambda f: f.with_pixels(deep))
    assert load(tmp_path / "out.png").info["icc_profile"] == PROFILE
    assert np.array_equal(open_source(tmp_path / "out.png").pixels(), deep)


def test_a_phone_jpeg_with_a_second_picture_is_a_still(tmp_path):
    second = Image.new("RGB", (8, 8))
    Image.fromarray(pattern(0)).save(
        tmp_path / "in.jpg", "MPO", append_images=[second], save_all=True
    )
    source = open_source(tmp_path / "in.jpg")
    assert source.info.still and colour_error(next(source.frames()).rgb) <= 5


def test_the_gain_map_of_an_ultra_hdr_jpeg_is_named_as_lost(tmp_path):
    Image.fromarray(pattern(0)).save(tmp_path / "in.jpg", xmp=b'<x hdrgm:Version="1.0"/>')
    _, writer = transcode(tmp_path / "in.jpg", tmp_path / "out.jpg")
    assert writer.notes == ["not kept: 1 HDR gain map"]


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_still_cut_short_gives_its_top_and_says_so(tmp_path, suffix):
    path = tmp_path / f"in{suffix}"
    Image.fromarray(np.tile(noise(3), (10, 1, 1))).save(path, compress_level=0)
    whole = np.asarray(load(path))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    source, _ = transcode(path, tmp_path / "out.png")
    assert "cut short" in source.damage[0]
    assert np.array_equal(np.asarray(load(tmp_path / "out.png"))[:40], whole[:40])


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_a_still_past_the_limit_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (8, 8)).save(tmp_path / "in.jpg")
    data = (tmp_path / "in.jpg").read_bytes()
    (tmp_path / "in.jpg").write_bytes(
        data.replace(b"\x08\0\x08\0\x08", b"\x08" + side.to_bytes(2) * 2)
    )
    with pytest.raises(InputError, match="250 megapixels"):
        open_source(tmp_path / "in.jpg")


def test_a_still_is_not_written_as_video(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "in.jpg")
    with pytest.raises(UsageError, match=r"use one of \.jpg"):
        transcode(tmp_path / "in.jpg", tmp_path / "out.mp4")
