import json
import pickle
import shutil
import threading

import av
import numpy as np
import pytest
from PIL import Image

import salstream
from salstream.errors import InputError, OutputError, UsageError
from tools import make_samples

QUICK = {"seeds": "boundary", "end": 0.2}
QUICK_FRAMES = 6


def decoded(path, layout="rgb24"):
    with av.open(path) as file:
        return [(frame.time, frame.to_ndarray(format=layout)) for frame in file.decode(video=0)]


def overlap(found, mask):
    return (found & mask).sum() / (found | mask).sum()


@pytest.fixture(scope="module")
def masks():
    frames = make_samples.frames()
    return [next(frames)[1] for _ in range(QUICK_FRAMES)]


def write_maps(folder, masks):
    folder.mkdir()
    for index, mask in enumerate(masks):
        Image.fromarray(mask[::3, ::3]).save(folder / f"{index}.png")
    return folder


def test_a_video_keeps_its_frames_and_is_reported(sample_clip, tmp_path):
    clip, updates = shutil.copy(sample_clip, tmp_path / "a [b] é.mp4"), []
    options = {"seeds": "boundary", "refine": True, "preset": "ultrafast"}
    report = salstream.annotate(clip, stats=tmp_path / "s.json", progress=updates.append, **options)
    assert report.outputs == (str(tmp_path / "a [b] é.saliency.mp4"),)
    times = [time for time, _ in decoded(report.outputs[0], "gray")]
    assert times == pytest.approx(np.arange(make_samples.FRAMES) / make_samples.FPS, abs=1e-3)
    assert pickle.loads(pickle.dumps(report)) == report
    stats = json.loads((tmp_path / "s.json").read_text())
    assert (stats["frames"], stats["dropped"]) == (make_samples.FRAMES, 0)
    assert {"decode", "scale", "superpixels", "bip", "draw", "encode"} <= set(stats["stages"])
    assert 0 < stats["reused"] <= 1
    shares = [update.share for update in updates if update.stats.frames]
    assert shares == sorted(shares)
    assert 0 < shares[0] <= shares[-1] <= 1


def test_the_map_view_reads_back_as_the_detectors_map(sample_clip, tmp_path):
    maps = [frame.saliency.map for frame in salstream.stream(sample_clip, **QUICK)]
    for name in ("maps.mp4", "maps"):
        salstream.annotate(sample_clip, tmp_path / name, view="map", **QUICK)
    video = [grey for _, grey in decoded(tmp_path / "maps.mp4", "gray")]
    folder = [np.asarray(Image.open(path)) for path in sorted((tmp_path / "maps").iterdir())]
    assert np.array_equal(video, folder)
    assert np.abs(np.array(video) - np.array(maps) * 255).max() <= 0.501


def test_a_cutout_of_a_still_keeps_the_subjects_pixels_and_no_others(sample_still, tmp_path):
    salstream.annotate(sample_still, tmp_path / "out.png", view="cutout", seeds="boundary")
    out = np.asarray(Image.open(tmp_path / "out.png"))
    seen = out[..., 3] > 0
    assert np.array_equal(out[seen, :3], np.asarray(Image.open(sample_still))[seen])
    assert (out[~seen, :3] == 128).all()
    assert overlap(out[..., 3] > 127, make_samples.still()[1]) > 0.7


def test_a_cutout_of_a_video_has_alpha(sample_clip, tmp_path, masks):
    salstream.annotate(sample_clip, tmp_path / "out.mov", view="cutout", **QUICK)
    for (_, rgba), mask in zip(decoded(tmp_path / "out.mov", "rgba"), masks, strict=True):
        assert overlap(rgba[..., 3] > 127, mask) > 0.7
        assert rgba[rgba[..., 3] == 0, :3].std() < 3


def test_a_prior_of_another_size_steers_the_map(tmp_path):
    rgb = np.full((120, 240, 3), 110, np.uint8)
    rgb[40:80, 40:80], rgb[40:80, 160:200] = (220, 30, 30), (30, 30, 220)
    Image.fromarray(rgb).save(tmp_path / "two.png")
    Image.fromarray(rgb[::2, ::2, 2] > 200).save(tmp_path / "blue.png")
    options = {"view": "map", "seeds": "boundary", "prior": tmp_path / "blue.png"}
    out = np.asarray(Image.open(salstream.annotate(tmp_path / "two.png", **options).outputs[0]))
    assert out[45:75, 165:195].mean() > 200
    assert out[45:75, 45:75].mean() < 0.6 * out[45:75, 165:195].mean()


@pytest.mark.parametrize("count", [1, QUICK_FRAMES - 1, QUICK_FRAMES + 1])
def test_a_prior_of_the_wrong_length_leaves_no_output(sample_clip, tmp_path, masks, count):
    prior = write_maps(tmp_path / "maps", (masks * 2)[:count])
    with pytest.raises(InputError, match="one map for each frame"):
        salstream.annotate(
            sample_clip, tmp_path / "o.mp4", prior=prior, stats=tmp_path / "s.json", **QUICK
        )
    assert list(tmp_path.iterdir()) == [prior]


def test_a_prior_of_the_right_length_is_used(sample_clip, tmp_path, masks):
    prior = write_maps(tmp_path / "maps", masks)
    salstream.annotate(sample_clip, tmp_path / "o.mp4", view="map", prior=prior, **QUICK)
    for (_, grey), mask in zip(decoded(tmp_path / "o.mp4", "gray"), masks, strict=True):
        assert overlap(grey > 127, mask) > 0.85


def test_a_prior_with_nan_leaves_no_output(sample_still, tmp_path):
    prior = tmp_path / "prior.tif"
    Image.fromarray(np.full((9, 16), np.nan, np.float32)).save(prior)
    with pytest.raises(InputError, match=r"(?i)prior\.tif .*nan"):
        salstream.annotate(sample_still, tmp_path / "o.png", prior=prior, seeds="boundary")
    assert list(tmp_path.iterdir()) == [prior]


@pytest.mark.parametrize(
    "options",
    [{"output": "in.jpg"}, {"stats": "in.jpg"}, {"stats": "in.saliency.jpg"},
     {"prior": "prior.jpg", "output": "./prior.jpg"}],
)  # fmt: skip
def test_no_output_lands_on_another_file_of_the_job(sample_still, tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    for name in ("in.jpg", "prior.jpg"):
        shutil.copy(sample_still, name)
    with pytest.raises(OutputError, match="choose another output"):
        salstream.annotate("in.jpg", overwrite=True, **options)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [sample_still.read_bytes()] * 2


def test_a_cancelled_job_leaves_no_file_and_no_thread(sample_clip, tmp_path):
    def cancel(progress):
        if progress.stats.frames:
            raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        salstream.annotate(sample_clip, tmp_path / "o.mp4", seeds="boundary", progress=cancel)
    assert not list(tmp_path.iterdir())
    assert set(threading.enumerate()) <= before


def test_wrong_keywords_are_named(sample_still):
    with pytest.raises(UsageError, match="view must be one of"):
        salstream.annotate(sample_still, view="heat")
    with pytest.raises(TypeError, match="'refined'"):
        salstream.annotate(sample_still, refined=True)
