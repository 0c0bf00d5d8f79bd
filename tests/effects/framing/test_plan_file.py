import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

from salstream import CropPlan
from salstream.errors import InputError, OutputError
from salstream.settings.encoding import Span

VERSION_1 = Path(__file__).with_name("plan_version_1.json")
TEXT = VERSION_1.read_text()


def test_version_1_means_what_it_always_did():
    plan = CropPlan.load(VERSION_1)
    eased = [plan.windows_at(time)[0].x for time in (0, 0.5, 0.75, 1, 1.99)]
    assert eased == pytest.approx([100, 100, 100 + 200.5 * 5 / 32, 200.25, 300.5])
    assert plan.windows_at(1.9996)[0] == (0, 40, 202, 180)
    assert plan.windows_at(2.5)[1] == pytest.approx((350, 20, 202, 180))
    assert (plan.kept, plan.shots[1].doubt) == (pytest.approx(0.7), "several subjects")


def test_a_plan_is_saved_as_it_was_loaded(tmp_path):
    plan, path = CropPlan.load(VERSION_1), tmp_path / "plan.json"
    plan.save(path)
    assert path.read_text() == TEXT
    with pytest.raises(OutputError):
        plan.save(path)
    for part in (Span(0.5), Span(0, 3)):
        edited = replace(plan, part=part, fingerprint="00ff")
        edited.save(path, overwrite=True)
        assert CropPlan.load(path) == edited == pickle.loads(pickle.dumps(edited))


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("202", "202.0").replace('"version": 1', '"version": 1.0').encode(),
        json.dumps(json.loads(TEXT), sort_keys=True).encode(),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "decimals", "reordered"],
)
def test_a_plan_loads_however_it_was_saved(tmp_path, data):
    (tmp_path / "plan.json").write_bytes(data)
    assert CropPlan.load(tmp_path / "plan.json") == CropPlan.load(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"x": 300.5', '"x": 500', "shot 1, keyframe 2: x is 500, but must be from 0 to 438"),
        ('"x": 400', '"x": -1', "shot 2, window 2, keyframe 1: x is -1"),
        ('"x": 100', '"x": "100"', "shot 1, keyframe 1: x must be a number"),
        ('"x": 100', '"x": true', "shot 1, keyframe 1: x must be a number"),
        ('"x": 100', '"x": NaN', "shot 1, keyframe 1: x must be a number"),
        ('"x": 100', '"x": ' + "9" * 5000, "shot 1, keyframe 1: x must be a number"),
        ('"x": 100, ', "", "shot 1, keyframe 1: x is missing"),
        ('"x": 100', '"X": 100', "shot 1, keyframe 1: there is no field 'X'"),
        ('"x": 100', '"x": 100, "x": 7', "shot 1, keyframe 1: x is given twice"),
        ('"x": 100', '"x": 100,5', "not valid JSON at line 16"),
        ('"time": 1.5', '"time": 0.5', "shot 1, keyframe 2: time"),
        ('"start": 2', '"start": 0', "shot 2: start"),
        ('"start": 2', '"start": 0.2', "shot 1: every keyframe's time is outside"),
        ('"start": 2', '"start": 9', "shot 2: start"),
        ('"height": 180', '"height": 999', "shot 2, window 1: height is 999"),
        ('{"time": 2, "x": 0, "y": 40}', "", "shot 2, window 1: keyframes"),
        ('{"time": 2, "x": 0, "y": 40}', "[2, 0, 40]", "keyframe 1 must be an object"),
        ('"output": {"width": 202', '"output": {"width": 1e9', "output: width"),
        ('"version": 1', '"version": 2, "new": 0', "needs a newer salstream"),
        ('"end": 4', '"end": 4, "part": {"start": 3, "end": 1}', "part: "),
        (TEXT, "[]", "not a crop plan"),
        (TEXT, "[" * 100_000, "not a crop plan"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_plan_names_the_shot_and_the_field(tmp_path, old, new, words):
    (tmp_path / "plan.json").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=r"plan\.json") as raised:
        CropPlan.load(tmp_path / "plan.json")
    assert words in str(raised.value)
