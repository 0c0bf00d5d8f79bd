import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from salstream.pipeline.batch import job
from tests.batch.library import make_library, tree
from tests.media.clips import make_clip

QUICK = ("--seeds", "boundary")


@pytest.fixture(autouse=True)
def pools(monkeypatch):
    """The size of each pool started. Threads stand in for processes, which are slow to start."""
    sizes = []
    monkeypatch.setattr(job, "Processes", lambda n: sizes.append(n) or ThreadPoolExecutor(n))
    monkeypatch.setattr(job, "usable_cores", lambda: 3)
    return sizes


def test_the_summary_and_the_exit_code_tell_of_each_kind_of_file(salstream_cli, sample_clip):
    make_library("in/a.jpg", "in/notes.txt", "b.jpg")
    command = "annotate", "in", "b.jpg", "-o", "out", *QUICK
    code, out, err = salstream_cli(*command)
    assert (code, out) == (0, "")
    assert err.endswith("s: 2 done, 1 ignored (other files, earlier outputs)\n")
    assert salstream_cli(*command, "--quiet") == (0, "", "")

    Path("in/cut.mp4").write_bytes(sample_clip.read_bytes()[:40_000])
    code, _, err = salstream_cli(*command, "--preset", "ultrafast")
    assert code == 3
    assert f"Damaged input: {Path('in/cut.mp4')}: " in err
    assert "1 done, 1 from damaged input, 2 skipped" in err

    Path("in/[red]bad.mp4").write_text("not a video")
    code, _, err = salstream_cli(*command, "--quiet")
    failure, summary = err.splitlines()
    assert (code, failure.startswith(f"Failed: {Path('in/[red]bad.mp4')} is not")) == (1, True)
    assert "0 done, 3 skipped (output exists), 1 failed" in summary
    assert tree("out") == {"a.jpg", "b.jpg", "cut.mp4"}


def test_there_is_a_worker_for_each_core_but_never_one_to_spare(salstream_cli, pools):
    make_library(*(f"in/{name}.jpg" for name in "abcd"))
    for arguments in ["in -o 1", "in -o 2 --jobs 2", "in -o 3 --jobs 9", "in -o 3", "in/a.jpg"]:
        assert salstream_cli("annotate", *arguments.split(), *QUICK)[0] == 0
    assert pools == [3, 2, 4]


def test_a_note_is_said_once_and_compress_adds_up_the_sizes(salstream_cli):
    make_library("in/a.mp4", "in/b.mp4")
    code, _, err = salstream_cli(
        "compress", "in", "--preset", "ultrafast", "--codec", "mpeg4", "--crf", 9, *QUICK
    )
    assert code == 0
    assert err.count("the background was filtered") == 1
    assert "a.mp4 and 1 more: " in err
    before = sum(Path(f"in/{name}.mp4").stat().st_size for name in "ab")
    assert err.splitlines()[-1].startswith(f"{before / 1000:.1f} kB to ")


def test_a_file_that_cannot_shrink_is_left_out_until_a_rate_is_given(salstream_cli):
    make_library("in/a.jpg")
    Image.new("L", (4, 4)).save("in/dot.webp", quality=1)
    Path("in/bad.mp4").write_text("not a video")
    code, _, err = salstream_cli("compress", "in", "-o", "out", *QUICK)
    assert (code, tree("out")) == (1, {"a.jpg"})
    assert f"Failed: {Path('in/dot.webp')} is already too small" in err
    assert "1 done, 2 failed (1 too small to shrink)" in err

    Path("in/bad.mp4").unlink()
    code, _, err = salstream_cli("compress", "in", "-o", "out", "--quality", 50, *QUICK)
    assert (code, tree("out")) == (0, {"a.jpg", "dot.webp"})
    assert "1 done, 1 skipped" in err


def test_crop_names_the_videos_to_look_at(salstream_cli):
    make_library("in/a.jpg")
    make_clip("in/flat.mp4", [np.full((48, 64, 3), 90, np.uint8)] * 30)
    err = salstream_cli("crop", "in", "--no-render", "--save-plan", "plans", *QUICK)[2]
    assert err.endswith(f"2 done\nCheck {Path('in/flat.mp4')}: 1 doubtful shot\n")


def test_a_cluster_without_its_extra_names_the_command(salstream_cli, monkeypatch):
    make_library("in/a.jpg")
    monkeypatch.setitem(sys.modules, "distributed", None)
    code, _, err = salstream_cli("annotate", "in", "-o", "out", "--cluster", "127.0.0.1:8786")
    assert (code, "pip install" in err, "[cluster]" in err) == (1, True, True)
    assert not Path("out").exists()
