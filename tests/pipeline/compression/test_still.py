import numpy as np
import pytest
from PIL import Image, ImageDraw

import salstream
from salstream.errors import OutputError, UsageError
from tests.pipeline.compression.scenes import moving_cup


def photo(path, **options):
    Image.fromarray(moving_cup()[0][3]).save(path, **options)
    return path


@pytest.mark.parametrize(
    ("name", "options", "suffix"),
    [
        ("a.JPG", {"quality": 95}, ".JPG"),
        ("a.jpg", {"quality": 20, "optimize": True}, ".jpg"),
        ("a.webp", {"quality": 25}, ".webp"),
        ("a.png", {}, ".webp"),
        ("a.bmp", {}, ".webp"),
    ],
)
def test_a_still_shrinks_however_tight_it_was(tmp_path, name, options, suffix):
    report = salstream.compress(photo(tmp_path / name, **options))
    output = tmp_path / f"a.compressed{suffix}"
    assert output.stat().st_size == report.output_bytes < (tmp_path / name).stat().st_size
    with Image.open(output) as image:
        assert np.abs(np.asarray(image, float) - moving_cup()[0][3]).mean() < 12


def test_the_filter_saves_bytes_and_spares_the_subject(tmp_path):
    path = photo(tmp_path / "a.png")
    found = salstream.compress(path, tmp_path / "a.jpg", quality=85, compare=True).comparison
    assert found.saving > 0.1
    assert found.compressed.psnr_inside_db == pytest.approx(found.plain.psnr_inside_db, abs=0.1)
    assert found.compressed.psnr_outside_db < found.plain.psnr_outside_db


def test_a_drawing_stays_exact_and_transparent(tmp_path):
    drawing = Image.new("RGBA", (320, 200))
    for x in range(0, 320, 7):
        ImageDraw.Draw(drawing).line([x, 0, x, 199], (200, x % 3 * 90, 40, 255))
    drawing.save(tmp_path / "a.png", optimize=True)
    report = salstream.compress(tmp_path / "a.png")
    with Image.open(report.outputs[0]) as image:
        assert (np.asarray(image) == np.asarray(drawing)).all() and report.saving > 0


def test_a_still_that_cannot_shrink_is_refused(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "a.png")
    with pytest.raises(OutputError, match=r"too small to shrink.*--quality"):
        salstream.compress(tmp_path / "a.png", tmp_path / "a.jpg")
    assert len(list(tmp_path.iterdir())) == 1
    assert salstream.compress(tmp_path / "a.png", tmp_path / "a.jpg", quality=50).saving < 0


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("b.jpg", {"method": "roi"}),
        ("b.jpg", {"lossless": True}),
        ("b.jpg", {"quality": 0}),
        ("b.png", {"quality": 50}),
        ("b.mp4", {}),
    ],
    ids=str,
)
def test_bad_usage(tmp_path, output, options):
    with pytest.raises(UsageError):
        salstream.compress(photo(tmp_path / "a.jpg"), tmp_path / output, **options)
