import json
from pathlib import Path

import pytest

from salstream.errors import InputError
from salstream.saliency.gwb.weights import SimilarityWeights

STORED = Path(__file__).with_name("weights_version_1.json")
WEIGHTS = SimilarityWeights(2.18, 1.193, 0.851, -2.039)


def test_version_1_loads_and_is_what_is_written():
    assert SimilarityWeights.load(STORED) == WEIGHTS
    assert WEIGHTS.to_json() == STORED.read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    (file := tmp_path / "w.json").write_text(STORED.read_text(), encoding, newline="\r\n")
    assert SimilarityWeights.load(file) == WEIGHTS


@pytest.mark.parametrize(
    "change, named",
    [
        ({"version": 2}, "reads version 1, not 2"),
        ({"version": "1"}, "in quotes"),
        ({"format": "other"}, "not a similarity file"),
        ({"bias": "-2"}, '"bias" must be a number'),
        ({"colour": float("nan")}, '"colour" must be a number'),
        ({"border": True}, '"border" must be a number'),
    ],
)
def test_a_wrong_file_names_the_fault(tmp_path, change, named):
    (file := tmp_path / "w.json").write_text(json.dumps(json.loads(STORED.read_text()) | change))
    with pytest.raises(InputError, match=named):
        SimilarityWeights.load(file)
