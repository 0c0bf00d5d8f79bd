from pathlib import Path

import numpy as np
import pytest

from tests.media.clips import make_clip

QUICK = ("--seeds", "boundary")


def test_the_summary_names_doubtful_shots_and_no_render_writes_no_video(salstream_cli, tmp_path):
    make_clip("flat.mp4", [np.full((48, 64, 3), 90, np.uint8)] * 30)
    options = "--aspect 1x1 --aspect 0.5625 --no-render --save-plan p.json"
    code, out, err = salstream_cli("crop", "flat.mp4", *QUICK, *options.split())
    assert (code, out) == (0, "")
    assert "1:1 48x48, 1 shot, no subject\n  Check shot 1, 0:00.00 to 0:01.20: no clear" in err
    assert {each.name for each in tmp_path.iterdir()} == {"flat.mp4", "p.1x1.json", "p.9x16.json"}
    assert salstream_cli("crop", "flat.mp4", "--plan", "p.1x1.json", "-q") == (0, "", "")
    assert Path("flat.1x1.mp4").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("--aspect 9:0", 2, "not an aspect"),
        ("--aspect 1:20 --zoom 8", 2, "too small to crop to 1:20 at zoom 8"),
        ("--size 101x200", 2, "even numbers"),
        ("--size 100x200 --aspect 1:1", 2, "is not 1:1"),
        ("--no-render -o out.mp4", 2, "--no-render"),
        ("--boxes in.mp4 --overwrite", 1, "also an input"),
        ("--boxes same --save-plan same", 1, "another output"),
        ("--boxes no/boxes.csv", 1, "cannot write"),
        ("--save-plan notes.txt", 1, "--overwrite"),
        ("--plan none.json", 1, "does not exist"),
        ("--plan notes.txt", 1, "not valid JSON"),
        ("--plan in.mp4", 1, "not a crop plan"),
    ],
)
def test_a_failure_is_one_line_and_leaves_nothing(salstream_cli, tmp_path, arguments, code, words):
    make_clip("in.mp4", 2)
    Path("notes.txt").write_text("notes")
    ended, out, err = salstream_cli("crop", "in.mp4", *QUICK, *arguments.split())
    assert (ended, out, len(err.splitlines())) == (code, "", 1)
    assert words in err
    assert len(list(tmp_path.iterdir())) == 2


def test_a_damaged_input_is_written_and_exits_with_3(salstream_cli, sample_clip):
    Path("cut.mp4").write_bytes(sample_clip.read_bytes()[:40_000])
    code, _, err = salstream_cli("crop", "cut.mp4", "--quiet", *QUICK)
    assert (code, "cut short" in err, Path("cut.9x16.mp4").exists()) == (3, True, True)
