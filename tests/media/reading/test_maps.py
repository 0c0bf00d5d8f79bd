import cv2
import numpy as np
import pytest
from PIL import Image

from salstream.errors import InputError
from salstream.media.reading.maps import read_map, read_maps
from tests.media.clips import make_clip
from tests.media.jobs import transcode

LEVELS = np.random.default_rng(0).permutation(65 * 49).reshape(49, 65).astype(np.uint8)
MASK = LEVELS > 127


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.webm", "out.mov", "out"])
def test_written_maps_come_back_exactly(tmp_path, name):
    def grey(frame):
        return frame.with_pixels(LEVELS + np.uint8(round(frame.time * 25)))

    path = make_clip(tmp_path / "in.webm", 12, size=(65, 49), codec="libvpx-vp9")
    transcode(path, tmp_path / name, take=grey, content="map", crf=40)
    maps = np.array(list(read_maps(tmp_path / name)))
    expected = LEVELS + np.arange(12, dtype=np.uint8)[:, None, None]
    assert maps.dtype == np.float32 and np.array_equal(maps, expected / np.float32(255))


def labels(path):
    image = Image.fromarray(MASK.astype(np.uint8) * 2)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    image.save(path)


def grey_palette(path):
    image = Image.fromarray(255 - LEVELS)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(path)


@pytest.mark.parametrize(
    ("name", "save", "expected"),
    [
        ("8.png", lambda p: cv2.imwrite(p, LEVELS), LEVELS / 255),
        ("dim.png", lambda p: cv2.imwrite(p, LEVELS // 4), LEVELS // 4 / 255),
        ("16.png", lambda p: cv2.imwrite(p, LEVELS * np.uint16(200)), LEVELS * 200.0 / 65535),
        ("rgb.png", lambda p: cv2.imwrite(p, np.dstack([LEVELS] * 3)), LEVELS / 255),
        ("cutout.png", lambda p: cv2.imwrite(p, np.dstack([~LEVELS] * 3 + [LEVELS])), LEVELS / 255),
        ("01.png", lambda p: cv2.imwrite(p, MASK.astype(np.uint8)), MASK),
        ("bits.png", lambda p: Image.fromarray(MASK).save(p), MASK),
        ("labels.png", labels, MASK),
        ("palette.png", grey_palette, LEVELS / 255),
        ("float.tif", lambda p: cv2.imwrite(p, LEVELS / np.float32(300)), LEVELS / 300),
        ("float.npy", lambda p: np.save(p, LEVELS / 300), LEVELS / 300),
        ("bool.npy", lambda p: np.save(p, MASK[None]), MASK),
        ("int.npy", lambda p: np.save(p, LEVELS.astype(int)), LEVELS / 255),
    ],
)
def test_a_map_in_any_form(tmp_path, name, save, expected):
    save(tmp_path / name)
    np.testing.assert_allclose(read_map(tmp_path / name), expected, atol=1e-6)


def test_a_folder_is_read_in_natural_order(tmp_path):
    for number in (10, 2, 33):
        cv2.imwrite(tmp_path / f"map{number}.png", np.full((2, 2), number, np.uint8))
    (tmp_path / "._map2.png").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("not a map")
    assert [round(each[0, 0] * 255) for each in read_maps(tmp_path)] == [2, 10, 33]


def test_limited_range_video_spans_black_to_white(tmp_path):
    frames = [np.full((16, 16, 3), level, np.uint8) for level in (0, 255)]
    assert [each.mean() for each in read_maps(make_clip(tmp_path / "a.mp4", frames))] == [0, 1]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[0.5, np.nan]]), "contains NaN"),
        (np.array([[0, np.inf]]), "has values from 0 to inf"),
        (np.full((2, 2), 7.0), "has values from 7 to 7"),
        (np.zeros(4), "must hold numbers shaped"),
        (np.array([[None]]), "is not a whole"),
    ],
)
def test_an_array_that_is_no_map_is_refused(tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    with pytest.raises(InputError, match=rf"bad\.npy {message}"):
        read_map(tmp_path / "bad.npy")
