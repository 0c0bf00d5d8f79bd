"""Write trained weights as the ONNX file that the package ships.

    python tools/train/export.py DATA RUN/{start,best,final}.pt OUT.onnx

Several weights from one run are averaged, which beats any one of them (Wortsman et al., 2022).
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from augment import Sampler
from data import GREY, UNIT, load_pairs
from model import SeedNet
from onnx import helper
from quantise import quantised
from train import stacked

CALIBRATION_BATCHES = 16


def traced(model: SeedNet, inputs: tuple[torch.Tensor, ...]) -> onnx.ModelProto:
    buffer, quarter = io.BytesIO(), {0: "batch", 2: "rows", 3: "columns"}
    torch.onnx.export(
        model, inputs, buffer, dynamo=False, opset_version=17,
        input_names=["planes", "motion"], output_names=["logits"],
        dynamic_axes={
            "planes": {0: "batch", 2: "height", 3: "width"}, "motion": quarter, "logits": quarter
        },
    )  # fmt: skip
    exact = onnx.load_from_string(buffer.getvalue())
    # Quantising reorders the nodes, and `restore.py` needs this order.
    for index, node in enumerate(node for node in exact.graph.node if node.op_type == "Conv"):
        node.name = f"conv{index:03}"
    return exact


def take_bytes(graph: onnx.GraphProto) -> None:
    """Replace the float input, which is only rounded to the picture's bytes again, by those."""
    (rounding,) = (node for node in graph.node if "planes" in node.input)
    rounding.CopyFrom(helper.make_node("Transpose", ["rgb"], rounding.output, perm=[0, 3, 1, 2]))
    shape = ["batch", "height", "width", 3]
    graph.input[0].CopyFrom(helper.make_tensor_value_info("rgb", onnx.TensorProto.UINT8, shape))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("weights", type=Path, nargs="+")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    model = SeedNet(pretrained=False).eval()
    states = list(map(torch.load, args.weights))
    model.load_state_dict({key: sum(s[key] for s in states) / len(states) for key in states[0]})
    sampler = Sampler([pair for pair in load_pairs(args.data) if not pair.held_out], seed=0)
    batches = [
        stacked([sampler.draw(224, 192) for _ in range(16)]) for _ in range(CALIBRATION_BATCHES)
    ]
    feeds = [{"planes": rgb.numpy(), "motion": motion.numpy()} for rgb, motion in batches]
    byte = {"scale": np.array(1 / UNIT, np.float32), "zero_point": np.array(GREY, np.uint8)}
    exported = quantised(traced(model, batches[0]), feeds, planes=[byte])
    take_bytes(exported.graph)
    onnx.checker.check_model(exported)
    onnx.save(exported, args.out)


if __name__ == "__main__":
    main()
