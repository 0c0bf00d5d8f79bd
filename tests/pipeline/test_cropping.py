import csv
import pickle
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import salstream
from salstream.errors import InputError, UsageError
from salstream.media.reading.files import open_source
from salstream.media.reading.maps import read_map
from tests.media.clips import colour_error, inspect, make_clip
from tools import make_samples

QUICK = {"seeds": "boundary", "preset": "ultrafast"}
DATA = Path(__file__).parents[3] / "shared" / "data"


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def cropped(sample_clip, tmp_path_factory):
    """A part of the sample, with its cut in the middle."""
    folder = tmp_path_factory.mktemp("cropped")
    files = {"save_plan": folder / "plan.json", "boxes": folder / "boxes.csv"}
    part = {"start": 1.01, "end": 2.5, "preset": "ultrafast"}
    return folder, salstream.crop(sample_clip, folder / "out.mp4", **files, **part)


def test_the_boxes_keep_the_subject_and_are_what_was_rendered(cropped, sample_clip):
    folder, report = cropped
    rows, clip = rows_of(folder / "boxes.csv"), inspect(folder / "out.mp4")
    assert list(rows[0]) == ["frame", "time", "x", "y", "width", "height"]
    assert len(rows) == len(clip.frames) == report.stats.frames == 44
    assert [shot.start_s for shot in report.plan.shots] == [1.033, 2]
    assert (clip.size, len(clip.sounds)) == ((202, 360), 1)
    originals = inspect(sample_clip).frames
    masks = [mask for _, mask in make_samples.frames((160, 90))]
    for row, picture in zip(rows, clip.frames, strict=True):
        index, x = round(float(row["time"]) * make_samples.FPS), round(float(row["x"]))
        assert np.abs(picture.astype(int) - originals[index][:, x : x + 202]).mean() < 4
        assert masks[index][:, x // 4 : (x + 202) // 4].sum() > 0.7 * masks[index].sum()
    assert pickle.loads(pickle.dumps(report)) == report


def test_a_saved_plan_gives_the_same_bytes_with_no_analysis(cropped, sample_clip, tmp_path):
    folder, _ = cropped
    options = {"plan": folder / "plan.json", "preset": "ultrafast"}
    report = salstream.crop(
        sample_clip, tmp_path / "out.mp4", boxes=tmp_path / "boxes.csv", **options
    )
    assert set(report.stats.stages) == {"decode", "crop", "encode"}
    for name in ("out.mp4", "boxes.csv"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()
    with pytest.raises(UsageError, match=r"covers only 1\.01 s to 2\.5 s"):
        salstream.crop(sample_clip, tmp_path / "more.mp4", end=3, **options)
    with pytest.raises(UsageError, match="is for 9:16, not 1:1"):
        salstream.crop(sample_clip, tmp_path / "square.mp4", aspect=1, **options)


def test_a_plan_for_another_video_is_refused_even_at_the_same_size(tmp_path):
    first, second = make_clip(tmp_path / "a.mp4"), make_clip(tmp_path / "b.mp4", beep_s=0, rate=24)
    plan = salstream.crop(first, render=False, **QUICK).plan
    for other in (second, make_clip(tmp_path / "c.mp4", size=(80, 48))):
        with pytest.raises(InputError, match="for another input"):
            salstream.crop(other, plan=plan)
    report = salstream.crop(second, plan=replace(plan, fingerprint=None), size=(90, 160))
    assert inspect(report.outputs[0]).size == (90, 160)


def test_several_aspects_come_from_one_analysis(tmp_path):
    clip, phases = make_clip(tmp_path / "a.mp4", size=(128, 96)), []
    report = salstream.crop(
        clip, aspect=["9:16", 1], boxes=tmp_path / "b.csv", progress=phases.append, **QUICK
    )
    names = [Path(name).name for name in report.outputs]
    assert names == ["a.9x16.mp4", "a.1x1.mp4", "b.9x16.csv", "b.1x1.csv"]
    assert [inspect(name).size for name in report.outputs[:2]] == [(54, 96), (96, 96)]
    assert [each.phase for each in phases if each.stats.frames == 1] == ["Analysing", "Cropping"]


@pytest.mark.parametrize(
    ("options", "aspect", "size"),
    [
        ({"times": [0, 0.04, 0.05, 0.9, 1], "frames": 5, "sound": ["aac"]}, "1:1", (48, 48)),
        ({"full_range": True, "matrix": 6}, "1:1", (48, 48)),
        ({"pixel_aspect": Fraction(2)}, "2:1", (96, 48)),
    ],
)
def test_timing_sound_colour_and_shape_are_kept(tmp_path, options, aspect, size):
    clip = make_clip(tmp_path / "a.mp4", **options)
    before, after = inspect(clip), inspect(salstream.crop(clip, aspect=aspect, **QUICK).outputs[0])
    assert (after.size, after.pixel_aspect) == (size, 1)
    assert after.times == pytest.approx(before.times)
    assert [each.beep_s for each in after.sounds] == [each.beep_s for each in before.sounds]
    assert max(map(colour_error, after.frames)) < 8


def test_a_still_is_cut_exactly_and_its_preview_marks_the_window(tmp_path):
    rgb, mask = make_samples.still((321, 181))
    Image.fromarray(rgb).save(tmp_path / "a.png")
    report = salstream.crop(tmp_path / "a.png", aspect="1:1")
    x, y, width, height = map(int, report.plan.windows_at(0)[0])
    assert (y, width, height) == (0, 181, 181)
    assert mask[:, x : x + width].sum() == mask.sum()
    assert np.array_equal(Image.open(tmp_path / "a.1x1.png"), rgb[:, x : x + width])

    salstream.crop(tmp_path / "a.png", plan=report.plan, preview=True)
    preview = np.asarray(Image.open(tmp_path / "a.1x1.preview.png")).astype(int)
    inside, outside = np.s_[5:-5, x + 5 : x + width - 5], np.s_[:, x + width :]
    assert np.abs(preview[inside] - rgb[inside]).max() < 4
    assert preview[outside].mean() < 0.4 * rgb[outside].mean()
    assert preview[90, x] == pytest.approx([255, 235, 60], abs=3)


def test_a_split_plan_gives_both_windows(sample_clip, tmp_path):
    plan = Path(__file__).parents[1] / "effects" / "framing" / "plan_version_1.json"
    salstream.crop(sample_clip, plan=plan, boxes=tmp_path / "b.csv", render=False)
    rows = rows_of(tmp_path / "b.csv")
    assert (rows[59]["x"], rows[59]["x2"]) == ("300.500", "")
    assert (rows[60]["x"], rows[60]["x2"]) == ("0.000", "400.000")


needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the labelled data is not here")


@pytest.mark.system
@needs_data
@pytest.mark.parametrize("path", sorted(DATA.glob("files/*")), ids=lambda path: path.name)
def test_awkward_files_keep_their_timing_and_colour(path, tmp_path):
    source = open_source(path)
    output = tmp_path / ("out.png" if source.info.still else "out.mkv")
    plan = salstream.crop(path, output, aspect="4:5", preset="ultrafast", end=1.5).plan
    result = open_source(output)
    assert (result.info.size, result.info.hdr) == (plan.output_size, source.info.hdr)
    offsets = []
    for after, before in zip(result.frames(), source.frames(), strict=False):
        offsets.append(after.time - before.time)
        x, y, width, height = np.rint(np.divide(plan.windows_at(before.time)[0], 4)).astype(int)
        whole = before.small_rgb(before.size[0] // 4, before.size[1] // 4)
        wanted = whole[y : y + height, x : x + width].mean(axis=(0, 1))
        assert after.small_rgb(width, height).mean(axis=(0, 1)) == pytest.approx(wanted, abs=4)
    assert np.ptp(offsets) < 0.002


@pytest.mark.system
@needs_data
def test_the_battle_has_its_cuts_and_no_others():
    """Model-labelled from contact sheets. There are explosions at frames 791, 1434 and 1665."""
    plan = salstream.crop(DATA / "clips" / "tears_of_steel_battle_cuts.webm", render=False).plan
    assert [round(shot.start_s * 24) for shot in plan.shots[1:]] == [
        52, 122, 158, 221, 309, 715, 788, 872, 901, 1127, 1157, 1203, 1234, 1246, 1284, 1345,
        1378, 1430, 1525, 1571, 1618, 1650, 1689,
    ]  # fmt: skip


@pytest.mark.system
@needs_data
def test_wide_crops_of_portraits_keep_the_head():
    images, kept = sorted((DATA / "portraits" / "images").iterdir()), 0
    for image in images:
        mask = read_map(next((DATA / "portraits" / "masks").glob(f"{image.stem}.*"))) > 0.5
        window = salstream.crop(image, aspect="16:9", render=False).plan.windows_at(0)[0]
        kept += window.y <= mask.any(axis=1).argmax()
    assert kept >= 0.95 * len(images)
