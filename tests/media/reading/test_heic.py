import io

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps

import salstream
from salstream.errors import InputError
from salstream.media.reading.files import open_source
from salstream.media.writing.writers import default_suffix
from tests.media.clips import colour_error, pattern, quarters
from tests.media.jobs import transcode
from tests.media.photos import make_heic

TAG = ExifTags.Base
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
P3, BT2020, PQ = 12, 9, 16


def flat(*values, dtype=np.uint8):
    return np.full((64, 64, len(values)), values, dtype)


def as_shown(path):
    """The middle pixel in sRGB, by the file's own profile."""
    with Image.open(path) as image:
        profile = image.info.get("icc_profile")
        shown = ImageCms.profileToProfile(image, io.BytesIO(profile) if profile else SRGB, SRGB)
    return np.array(shown.getpixel((32, 32)))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_whole_grid_of_tiles_comes_out_upright_and_is_turned_once(tmp_path, orientation):
    stored = Image.fromarray(pattern(9, (150, 100)))
    stored.getexif()[TAG.Orientation] = orientation
    exif = stored.getexif().tobytes()
    path = make_heic(tmp_path / "in.heic", np.asarray(stored), tile_size=64, exif=exif)
    assert "tiling" in pillow_heif.open_heif(path).info
    shown = np.asarray(ImageOps.exif_transpose(stored))
    source, writer = transcode(path, tmp_path / "out.jpg")
    with Image.open(tmp_path / "out.jpg") as out:
        assert out.size == source.info.size == shown.shape[1::-1]
        assert np.abs(quarters(np.asarray(out)) - quarters(shown)).max() <= 4
        assert TAG.Orientation not in out.getexif() and writer.notes == []


@pytest.mark.parametrize("keep", [False, True])
def test_profile_and_tags_stay_and_the_place_goes(tmp_path, keep):
    exif = Image.Exif()
    exif[TAG.Model] = "Phone"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: "SOMEWHERE"}
    make_heic(tmp_path / "in.heic", pattern(0), exif=exif.tobytes(), icc_profile=SRGB.tobytes())
    transcode(tmp_path / "in.heic", tmp_path / "out.jpg", keep_location=keep)
    with Image.open(tmp_path / "out.jpg") as out:
        assert out.info["icc_profile"] == SRGB.tobytes() and out.getexif()[TAG.Model] == "Phone"
    assert (b"SOMEWHERE" in (tmp_path / "out.jpg").read_bytes()) == keep


def test_a_wide_gamut_that_is_named_by_tags_gets_a_profile(tmp_path):
    path = make_heic(tmp_path / "in.heic", flat(200, 100, 50), color_primaries=P3)
    transcode(path, tmp_path / "out.jpg")
    assert np.abs(as_shown(tmp_path / "out.jpg") - (215, 93, 31)).max() <= 3


def test_ten_bits_are_kept_in_png_and_their_loss_to_jpeg_is_named(tmp_path):
    ramp = np.tile(np.arange(1024, dtype=np.uint16)[:, None] << 6, (64, 1, 3))
    path = make_heic(tmp_path / "in.heic", ramp, quality=-1, chroma=444, matrix_coefficients=0)
    transcode(path, tmp_path / "out.png")
    written = open_source(tmp_path / "out.png").pixels()
    assert np.array_equal(written >> 6, ramp >> 6) and written.max() == 65_535
    assert "only 8 bits" in transcode(path, tmp_path / "out.jpg")[1].notes[0]


@pytest.mark.parametrize("primaries", [BT2020, P3])
def test_hdr_is_tone_mapped(tmp_path, primaries):
    # Linear (0.3, 0.1, 0.03) of reference white in sRGB's gamut, as PQ in each of the others.
    light = {BT2020: (0.2225, 0.1130, 0.0406), P3: (0.2645, 0.1066, 0.0397)}[primaries]
    power = (np.array(light) * 203 / 10_000) ** 0.1593
    signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    tags = {"color_primaries": primaries, "transfer_characteristics": PQ}
    path = make_heic(tmp_path / "in.hif", flat(*signal * 65_535, dtype=np.uint16), **tags)
    _, writer = transcode(path, tmp_path / "out.jpg")
    assert np.abs(as_shown(tmp_path / "out.jpg") - (154, 98, 59)).max() <= 5
    assert writer.notes == ["HDR was converted to SDR"]


@pytest.mark.parametrize(("mode", "stored"), [("RGBA", (200, 100, 50)), ("RGBa", (100, 50, 25))])
def test_transparency_is_kept_in_a_png(tmp_path, mode, stored):
    source = open_source(make_heic(tmp_path / "in.heic", flat(*stored, 128), mode))
    assert default_suffix(source) == ".png"
    assert np.abs(source.pixels()[32, 32] - np.array([200, 100, 50, 128])).max() <= 4


def test_the_main_image_is_taken_and_the_others_are_named(tmp_path):
    burst = pillow_heif.from_pillow(Image.new("L", (64, 64)))
    burst.add_from_pillow(Image.fromarray(pattern(0)))
    burst.save(tmp_path / "in.heic", primary_index=1, quality=90)
    source, writer = transcode(tmp_path / "in.heic", tmp_path / "out.jpg")
    assert colour_error(source.pixels()) <= 4 and writer.notes == ["not kept: 1 other image"]


@pytest.mark.parametrize("name", ["in.jpg", "in.mp4", "in.mov", "in.mjpeg", "in"])
def test_a_photo_with_a_wrong_extension_is_read_whole(tmp_path, name):
    path = make_heic(tmp_path / "in.heic", pattern(0, (150, 100)), tile_size=64)
    source = open_source(path.rename(tmp_path / name))
    assert source.info.size == (150, 100) and colour_error(source.pixels()) <= 4


def test_a_photo_cut_short_gives_the_tiles_it_has_and_says_so(tmp_path):
    path = make_heic(tmp_path / "in.heic", pattern(0, (150, 100)), tile_size=64)
    whole = path.read_bytes()
    path.write_bytes(whole + b"a phone's own trailer")
    assert transcode(path, tmp_path / "whole.jpg")[0].damage == []
    path.write_bytes(whole[:-20])
    source, _ = transcode(path, tmp_path / "out.jpg")
    assert "cut short" in source.damage[0] and colour_error(source.pixels()) <= 4
    path.write_bytes(whole[:100])
    with pytest.raises(InputError, match="too damaged"):
        open_source(path)


def test_every_job_takes_one_and_picks_a_format_that_it_can_write(tmp_path, sample_still):
    with Image.open(sample_still) as image:
        path = make_heic(tmp_path / "IMG.HEIC", np.asarray(image.reduce(2)))
    salstream.annotate(path, seeds="boundary")
    salstream.annotate(path, view="cutout", seeds="boundary")
    salstream.crop(path, seeds="boundary")
    assert salstream.compress(path, seeds="boundary").saving > 0
    names = {"IMG.HEIC", "IMG.saliency.jpg", "IMG.saliency.png", "IMG.9x16.jpg"}
    assert {each.name for each in tmp_path.iterdir()} == {*names, "IMG.compressed.webp"}
