import json
import shutil
from pathlib import Path

import pytest

QUICK = ("--seeds", "boundary")


@pytest.mark.parametrize("name", ["a [red]b :smile: é%d", "-x [", "./x"])
def test_odd_names_work_and_print_as_typed(salstream_cli, sample_still, name):
    shutil.copy(sample_still, f"{name}.JPG")
    code, out, err = salstream_cli("annotate", *QUICK, "--", f"{name}.JPG")
    assert (code, out) == (0, "")
    assert err.splitlines()[-1] == f"Wrote {name}.saliency.JPG"
    assert Path(f"{name}.saliency.JPG").exists()


def test_options_reach_the_job_and_quiet_is_silent(salstream_cli, sample_clip):
    options = "-o o.mkv --start 1 --end 0:01.2 --refine --no-reuse --crf 30 --stats s.json --quiet"
    assert salstream_cli("annotate", sample_clip, *QUICK, *options.split()) == (0, "", "")
    stats = json.loads(Path("s.json").read_text())
    assert stats["frames"] == 6
    assert not stats.get("reused")
    assert b"crf=30.0" in Path("o.mkv").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["none.mp4"], 1, "none.mp4 does not exist"),
        (["bad\x1b[2J\nname.mp4"], 1, r"bad\x1b[2J\nname.mp4"),
        (["empty.mp4"], 1, "is empty"),
        (["text.mp4"], 1, "text.mp4"),
        (["in.mp4", "-o", "no/folder.mp4"], 1, "cannot write"),
        (["in.mp4", "-o", "text.mp4"], 1, "--overwrite"),
        (["in.mp4", "--stats", "no/s.json"], 1, "cannot write"),
        (["in.mp4", "--prior", "none"], 1, "none does not exist"),
        (["in.mp4", "--start", "soon"], 2, "not a time"),
        (["in.mp4", "--crf", "99"], 2, "crf"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(
    salstream_cli, sample_clip, tmp_path, arguments, code, words
):
    shutil.copy(sample_clip, "in.mp4")
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("not a video")
    before = set(tmp_path.iterdir())
    ended, out, err = salstream_cli("annotate", *QUICK, *arguments)
    assert (ended, out, len(err.splitlines())) == (code, "", 1)
    assert words in err
    assert set(tmp_path.iterdir()) == before


def test_a_damaged_input_is_written_and_exits_with_3(salstream_cli, sample_clip):
    Path("cut.mp4").write_bytes(sample_clip.read_bytes()[:40_000])
    code, _, err = salstream_cli("annotate", "cut.mp4", "--quiet", *QUICK)
    assert code == 3
    assert "cut short" in err
    assert Path("cut.saliency.mp4").exists()
