"""The media layer under the whole `annotate` job."""

import os
import subprocess
import sys
import threading
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

import salstream
from salstream.errors import SalstreamError
from salstream.media.reading.files import open_source
from tests.media.clips import inspect, make_clip

ROOT = Path(__file__).parents[2]
REAL_FILES = sorted((ROOT.parent / "shared/data/files").glob("*"))
QUICK = {"seeds": "boundary", "preset": "ultrafast"}


def test_a_phone_clip_comes_out_upright_in_sdr_and_in_step(tmp_path):
    times = np.cumsum([0, *[0.02, 0.06] * 10])
    hlg = {"layout": "yuv420p10le", "matrix": 9, "transfer": 18}
    path = make_clip(
        tmp_path / "in.mov", 21, times=times, display=(270, False), sound=["aac"], beep_s=0.6, **hlg
    )
    report = salstream.annotate(path, start=0.4, **QUICK)
    clip = inspect(tmp_path / "in.saliency.mp4")
    assert report.damage == report.notes == ()
    assert (clip.size, clip.first.format.name, clip.first.color_trc) == ((48, 64), "yuv420p", 1)
    assert clip.times == pytest.approx(times[10:] - 0.4, abs=1e-3)
    assert clip.sounds[0].beep_s == pytest.approx(0.2, abs=0.003)


@pytest.mark.parametrize("view", ["heatmap", "blur", "map", "cutout"])
def test_views_keep_the_shape_of_odd_turned_anamorphic_video(tmp_path, view):
    shape = {"size": (65, 49), "pixel_aspect": Fraction(2), "display": (90, True)}
    path = make_clip(tmp_path / "in.mp4", 3, layout="yuv444p", **shape)
    (output,) = salstream.annotate(path, view=view, **QUICK).outputs
    clip = inspect(output)
    assert len(clip.frames) == 3
    assert Fraction(*clip.size) * clip.pixel_aspect == pytest.approx(49 / 130, rel=0.03)


@pytest.mark.parametrize(("name", "codec"), [("a.webm", None), ("a.mkv", None), (None, "vp9")])
def test_a_cutout_in_vp9_is_transparent_around_the_subject(tmp_path, name, codec):
    rgb = np.full((72, 96, 3), (60, 110, 70), np.uint8)
    rgb[22:50, 32:64] = 230, 40, 40
    path = make_clip(tmp_path / "in.mp4", [rgb] * 3, sound=["aac"])
    out = name and tmp_path / name
    clip = inspect(salstream.annotate(path, out, view="cutout", codec=codec, **QUICK).outputs[0])
    assert (clip.codec, len(clip.frames), len(clip.sounds)) == ("vp9", 3, 1)
    assert clip.frames[2][36, 48].tolist() == pytest.approx([230, 40, 40, 255], abs=10)
    assert clip.frames[2][:10, :, 3].max() <= 3


@pytest.mark.system
@pytest.mark.parametrize("path", REAL_FILES, ids=lambda path: path.name)
def test_real_files(tmp_path, path):
    info = open_source(path).info
    out = tmp_path / ("out.jpg" if info.still else "out.mp4")
    assert salstream.annotate(path, out, **QUICK).damage == ()
    assert open_source(out).info.size == pytest.approx(info.size, abs=1)

    def counts(name):
        with av.open(name) as container:
            tracks = len(container.streams.audio), len(container.streams.subtitles)
            return *tracks, sum(1 for _ in container.decode(video=0))

    assert counts(out) == counts(path)


@pytest.mark.system
@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts files through /proc")
def test_two_hundred_jobs_leave_no_threads_files_or_memory(tmp_path):
    whole = make_clip(tmp_path / "in.mkv", sound=["pcm_s16le"], subtitles=[[(0, 0.2, "Hi")]])
    (tmp_path / "cut.mkv").write_bytes(whole.read_bytes()[:30_000])
    (tmp_path / "text.mp4").write_text("not a video")
    inputs = [whole, tmp_path / "cut.mkv", tmp_path / "text.mp4", *ROOT.glob("samples/*.jpg")]

    def use_after(jobs):
        for job in range(jobs):
            path = inputs[job % len(inputs)]
            try:
                salstream.annotate(path, tmp_path / f"out{path.suffix}", overwrite=True, **QUICK)
            except SalstreamError:
                assert path.name == "text.mp4"
        files, tasks = (len(list(Path("/proc/self", n).iterdir())) for n in ("fd", "task"))
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([threading.active_count(), files, tasks, pages * os.sysconf("SC_PAGESIZE")])

    before = use_after(20)
    *counts, memory = use_after(200) - before
    assert max(counts) <= 0 and memory < 30e6


@pytest.mark.system
@pytest.mark.skipif(not hasattr(os, "fork"), reason="each case is a forked process")
def test_damaged_copies_of_the_samples(tmp_path):
    command = [sys.executable, ROOT / "tools/fuzz.py", ROOT / "samples", "--cases", "24"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and "damage reported" in result.stdout, result
