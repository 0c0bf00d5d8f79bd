import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import salstream
from salstream.errors import InputError
from salstream.saliency.seeds.learned import LearnedCue
from salstream.saliency.seeds.network import SHIPPED
from salstream.saliency.seeds.schedule import PIXELS_PER_FRAME, WHOLE_EVERY, WHOLE_PIXELS, Schedule
from tests.saliency.scenes import meadow, overlap, with_disc


def blue_finder(path, shape, last="Identity", channels=1, kind=TensorProto.FLOAT):
    """A network for which whatever is blue is salient."""
    planar = list(range(4)) if shape[1] in (1, 3) else [0, 3, 1, 2]
    weights = np.tile(np.float32([-2, -2, 4]).reshape(1, 3, 1, 1), (channels, 1, 1, 1))
    weights /= 58 if kind == TensorProto.UINT8 else 1
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("Transpose", ["floats"], ["planes"], perm=planar),
        helper.make_node("Conv", ["planes", "weights", "bias"], ["logits"]),
        helper.make_node(last, ["logits"], ["map"]),
    ]
    constants = {"weights": weights, "bias": np.full(channels, -6, np.float32)}
    graph = helper.make_graph(
        nodes,
        "blue",
        [helper.make_tensor_value_info("image", kind, shape)],
        [helper.make_tensor_value_info("map", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.mark.parametrize(
    "shape, last, kind",
    [
        ([1, 3, 320, 320], "Sigmoid", TensorProto.FLOAT),
        (["n", 3, "h", "w"], "Identity", TensorProto.FLOAT),
        ([1, 144, 256, 3], "Sigmoid", TensorProto.FLOAT),
        ([1, 3, "h", "w"], "Identity", TensorProto.UINT8),
        ([1, 144, 256, 3], "Sigmoid", TensorProto.UINT8),
    ],
)
def test_a_users_network_chooses_the_subject(tmp_path, shape, last, kind):
    model = blue_finder(tmp_path / "blue.onnx", shape, last, kind=kind)
    rgb, blue = with_disc(with_disc(meadow(), (130, 80), 45)[0], (270, 130), 30, (20, 20, 250))
    assert overlap(salstream.detect(rgb, model=model), blue) > 0.85
    detector = salstream.Detector(model=model)
    for _ in range(WHOLE_EVERY + 2):
        assert overlap(detector.process(rgb).map, blue) > 0.75


@pytest.mark.parametrize(
    "options, named",
    [
        ({"shape": [1, 1, 64, 64]}, "must take one float32|cannot be loaded|can be loaded"),
        ({"shape": [8, 3, 64, 64]}, r"must take one float32.*\[8, 3, 64, 64\]"),
        ({"shape": [1, 3, 5000, 5000]}, "larger than"),
        ({"shape": [1, 3, 64, 64], "channels": 21}, r"one float map.*\(1, 21, 64, 64\)"),
        ({"shape": [1, 3, 64, 64], "last": "Log"}, "NaN"),
    ],
)
def test_a_network_of_the_wrong_kind_is_refused_before_any_frame(tmp_path, options, named):
    with pytest.raises(InputError, match=named):
        salstream.Detector(model=blue_finder(tmp_path / "wrong.onnx", **options))


def test_a_missing_or_foreign_file_is_refused(tmp_path, sample_still):
    with pytest.raises(FileNotFoundError):
        salstream.Detector(model=tmp_path / "none.onnx")
    with pytest.raises(InputError, match="not an ONNX model"):
        salstream.Detector(model=sample_still)


@pytest.mark.parametrize("has_subject", [True, False])
def test_a_still_gets_a_second_look_at_its_subject_in_a_mirror(has_subject):
    seen = []

    class Lit:
        def logits(self, rgb, pixels, motion):
            seen.append(rgb[..., 0])
            return np.where(rgb[..., 0], 2 * len(seen), -8).astype(np.float32)

    rgb, cue = np.zeros((200, 300, 3), np.uint8), np.empty((200, 300), np.uint8)
    rgb[40:80, 20:40] = rgb[60:80, 20:80] = 255 * has_subject
    LearnedCue(Lit(), still=True, use_motion=False).look(rgb, None, cue)
    first, second = seen
    window = np.s_[20:100, :100] if has_subject else np.s_[:]
    assert np.array_equal(first, rgb[..., 0]) and np.array_equal(second, first[window][:, ::-1])
    assert overlap(cue / 255, first > 0) > 0.9 if has_subject else not cue.any()
    assert cue[70, 30] == pytest.approx(has_subject * 255 / (1 + np.exp(-3)), abs=1)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size <= 5_000_000


def test_the_shipped_weights_cannot_overflow_on_any_processor():
    # Without VNNI, onnxruntime adds two products of a byte and a weight in 16 bits.
    stored = onnx.load(SHIPPED).graph.initializer
    weights = [numpy_helper.to_array(each) for each in stored if each.data_type == TensorProto.INT8]
    assert 0 < 2 * 255 * max(np.abs(each.astype(int)).max() for each in weights) < 2**15


@pytest.mark.parametrize("change", [0, 255])
def test_the_schedule_keeps_its_budget_and_looks_at_the_whole_frame(change):
    logits, schedule = np.full((90, 160), -8, np.float32), Schedule()
    logits[30:50, 70:90] = 8
    error = np.full(logits.shape, change, np.uint8)
    runs = [schedule.next_run(logits, error, None) for _ in range(300)]
    assert sum(run.pixels for run in runs if run) <= 300 * PIXELS_PER_FRAME + 2 * WHOLE_PIXELS
    whole = [i for i, run in enumerate(runs) if run and logits[run.window].size == logits.size]
    assert len(whole) > 15 and np.diff(whole).max() <= WHOLE_EVERY + 4
    assert (sum(map(bool, runs)) > len(whole)) == bool(change)


def test_the_runtime_leaves_no_trace_in_the_home_folder(tmp_path, pytestconfig):
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    program = "import salstream; salstream.Detector()"
    subprocess.run(
        [sys.executable, "-c", program], cwd=pytestconfig.rootpath, env=environment, check=True
    )
    assert not list(tmp_path.iterdir())


def test_a_model_file_that_changed_is_loaded_again(tmp_path):
    salstream.Detector(model=blue_finder(tmp_path / "m.onnx", [1, 3, 64, 64]))
    with pytest.raises(InputError):
        salstream.Detector(model=blue_finder(tmp_path / "m.onnx", [1, 3, 64, 64], channels=2))
