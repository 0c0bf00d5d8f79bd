import json
import pickle

import numpy as np
import pytest

import salstream
from salstream.errors import OutputError, UsageError
from salstream.media.reading.files import open_source
from tests.media.clips import inspect, make_clip
from tests.media.quantisers import read_qps
from tests.pipeline.compression.scenes import moving_cup


def luma(path):
    return np.array([frame.picture().planes[0] for frame in open_source(path).frames()], float)


def core(masks):
    """The pixels of macroblocks that lie wholly on the subject."""
    blocks = masks.reshape(len(masks), -1, 16, masks.shape[2] // 16, 16).all(axis=(2, 4))
    return blocks.repeat(16, 1).repeat(16, 2)


@pytest.mark.parametrize("rate", [{"crf": 14}, {"bitrate": "3M", "preset": "ultrafast"}], ids=str)
def test_the_quantisers_in_the_stream_follow_the_subject(cup_clip, tmp_path, rate):
    salstream.compress(cup_clip, tmp_path / "roi.mp4", reuse=False, **rate)  # no steadying lag
    salstream.compress(cup_clip, tmp_path / "plain.mp4", strength=0, **rate)
    offsets = read_qps(tmp_path / "roi.mp4") - read_qps(tmp_path / "plain.mp4")
    subject = core(moving_cup()[1])[:, ::16, ::16]
    assert not (subject[0] & subject[-1]).any()
    for frame, elsewhere in [(0, -1), (-2, 0), (-1, 0)]:
        here, there = (np.median(offsets[frame][subject[n]]) for n in (frame, elsewhere))
        assert there - here >= 3


@pytest.mark.parametrize("method", ["roi", "filter"])
def test_bytes_fall_and_the_subject_keeps_its_quality(cup_clip, tmp_path, method):
    def measured(strength):
        path = tmp_path / f"{strength}.mp4"
        report = salstream.compress(cup_clip, path, method=method, strength=strength, crf=18)
        return report.output_bytes, (luma(path) - luma(cup_clip))[moving_cup()[1]].std()

    (plain_bytes, plain_error), (ours_bytes, our_error) = measured(0), measured(1)
    assert measured(2)[0] < ours_bytes < 0.8 * plain_bytes
    assert our_error < 1.1 * plain_error


def test_the_default_output_and_its_report(cup_clip, tmp_path):
    path = tmp_path / "a cup.mov"
    path.write_bytes(cup_clip.read_bytes())
    report = salstream.compress(path, stats=tmp_path / "stats.json")
    output = tmp_path / "a cup.compressed.mp4"
    assert (report.outputs, report.method, report.codec) == ((str(output),), "roi", "h264")
    assert report.output_bytes == output.stat().st_size < report.input_bytes == path.stat().st_size
    assert report.notes == () and pickle.loads(pickle.dumps(report)) == report
    assert json.loads((tmp_path / "stats.json").read_text())["frames"] == 12
    before, after = inspect(path), inspect(output)
    assert after.times == pytest.approx(before.times) and after.sounds == before.sounds
    with pytest.raises(OutputError, match="already exists"):
        salstream.compress(path)


def test_hdr_rotation_and_uneven_timing_are_kept(tmp_path):
    times = np.cumsum([0, 0.02, 0.06, 0.02, 0.3])
    hlg = {"layout": "yuv420p10le", "matrix": 9, "transfer": 18, "display": (90, False)}
    path = make_clip(tmp_path / "in.mov", moving_cup()[0][:5], times=times, **hlg)
    report = salstream.compress(path)
    clip = inspect(report.outputs[0])
    assert (report.method, clip.codec, clip.first.format.name) == ("roi", "hevc", "yuv420p10le")
    assert (clip.size, clip.first.color_trc, clip.first.colorspace) == ((176, 320), 18, 9)
    assert clip.times == pytest.approx(times, abs=1e-3) and report.saving > 0


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("in.mp4", {"codec": "libx265", "options": {"crf": "32"}}),
        ("in.webm", {"codec": "libvpx-vp9", "options": {"crf": "52"}, "sound": ["libopus"]}),
        ("in.mkv", {"options": {"crf": "30"}, "sound": ["pcm_s16le"]}),
        ("in.mov", {"options": {"crf": "30"}, "sound": ["pcm_s16le"]}),
    ],
)
def test_tight_inputs_and_those_mostly_of_sound_shrink(tmp_path, name, made):
    path = make_clip(tmp_path / name, moving_cup()[0], **made)
    report = salstream.compress(path, tmp_path / ("out.mov" if name == "in.mov" else "out.mp4"))
    assert report.output_bytes < path.stat().st_size
    clip = inspect(report.outputs[0])
    assert len(clip.frames) == report.stats.frames == 12
    assert len(clip.sounds) == len(made.get("sound", ())) and len(list(tmp_path.iterdir())) == 2


def test_a_file_that_cannot_shrink_is_refused_and_nothing_is_replaced(tmp_path):
    path, output = make_clip(tmp_path / "in.ivf", 1, codec="libvpx-vp9"), tmp_path / "out.mp4"
    output.write_text("earlier")
    with pytest.raises(OutputError, match=r"too small to shrink.*--crf"):
        salstream.compress(path, output, overwrite=True, stats=tmp_path / "stats.json")
    assert output.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


def test_a_rate_that_makes_the_file_larger_is_obeyed_and_said(cup_clip, tmp_path):
    report = salstream.compress(cup_clip, tmp_path / "out.mp4", crf=1)
    assert report.saving < 0 and "times the input's size" in report.notes[-1]


def test_a_span_is_weighed_against_its_own_bytes(cup_clip, tmp_path):
    report = salstream.compress(cup_clip, tmp_path / "out.mp4", start=0.16, end=0.32)
    assert report.stats.frames == 4
    assert report.output_bytes < report.input_bytes < 0.6 * cup_clip.stat().st_size


def test_a_video_with_no_subject_is_the_plain_encode(tmp_path):
    path = make_clip(tmp_path / "in.mp4", [np.full((48, 64, 3), 9 * n, np.uint8) for n in range(4)])
    report = salstream.compress(path, tmp_path / "roi.mp4", crf=20)
    salstream.compress(path, tmp_path / "plain.mp4", crf=20, strength=0)
    assert (tmp_path / "roi.mp4").read_bytes() == (tmp_path / "plain.mp4").read_bytes()
    assert "treated evenly" in report.notes[0]


@pytest.mark.parametrize("options", [{"codec": "vp9"}, {"codec": "av1"}, {"crf": 0}], ids=str)
def test_regions_are_never_silently_ignored(cup_clip, tmp_path, options):
    with pytest.raises(UsageError, match="--method filter"):
        salstream.compress(cup_clip, tmp_path / "out.mp4", method="roi", **options)
    report = salstream.compress(cup_clip, tmp_path / "out.mp4", end=0.1, **options)
    assert report.method == "filter" and "was filtered" in report.notes[0]


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9", "ffv1"])
def test_lossless_output_has_the_subjects_own_pixels(cup_clip, tmp_path, codec):
    salstream.compress(cup_clip, tmp_path / "out.mkv", lossless=True, codec=codec, end=0.08)
    changed = luma(tmp_path / "out.mkv") != luma(cup_clip)[:2]
    assert not changed[core(moving_cup()[1][:2])].any() and changed.mean() > 0.3


def test_y4m_on_standard_output_holds_the_same_pixels(cup_clip, tmp_path, capsysbinary):
    salstream.compress(cup_clip, "-", method="filter")
    (tmp_path / "out.y4m").write_bytes(capsysbinary.readouterr().out)
    salstream.compress(cup_clip, tmp_path / "out.mp4", lossless=True)
    assert (luma(tmp_path / "out.y4m") == luma(tmp_path / "out.mp4")).all()


def test_compare_scores_both_encodes_and_pictures_them(cup_clip, tmp_path):
    report = salstream.compress(cup_clip, tmp_path / "it's: a,b.mp4", compare=True, crf=18)
    assert sorted(map(str, tmp_path.iterdir())) == sorted(report.outputs)
    plain = salstream.compress(cup_clip, tmp_path / "plain.mp4", strength=0, crf=18)
    found = report.comparison
    assert found.plain.size_bytes == pytest.approx(plain.output_bytes, rel=0.01)
    assert found.saving > 0.2
    masks = moving_cup()[1]
    error = luma(report.outputs[0]) - luma(cup_clip)
    inside, outside = (20 * np.log10(255 / error[where].std()) for where in (masks, ~masks))
    assert found.compressed.psnr_inside_db == pytest.approx(inside, abs=0.7)
    assert found.compressed.psnr_outside_db == pytest.approx(outside, abs=0.7)
    assert 50 < found.compressed.vmaf < found.plain.vmaf <= 100
    assert open_source(found.picture).info.size[0] == 3 * 320


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("a.mp4", {"strength": -1}),
        ("a.mp4", {"strength": float("nan")}),
        ("a.mp4", {"method": "magic"}),
        ("a.mp4", {"lossless": True, "crf": 20}),
        ("a.mp4", {"lossless": True, "codec": "av1"}),
        ("a.mp4", {"lossless": True, "method": "roi"}),
        ("a.jpg", {}),
        ("-", {"compare": True}),
        ("-", {"method": "roi"}),
        ("-", {"crf": 20}),
    ],
    ids=str,
)
def test_bad_usage_is_refused_before_any_work(cup_clip, tmp_path, monkeypatch, output, options):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError):
        salstream.compress(cup_clip, output, **options)
    assert not list(tmp_path.iterdir())
