"""Write trained weights as the ONNX file that the package ships.

python tools/train/export.py RUN/best.pt salstream/saliency/seeds/seednet.onnx
"""

import argparse
import io
from pathlib import Path

import numpy as np
import onnx
import torch
from model import SeedNet
from onnx import helper, numpy_helper


def halve_weights(graph: onnx.GraphProto) -> None:
    """Store large weights as float16. The runtime casts them back once, on loading."""
    for tensor in graph.initializer:
        values, name = numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size > 1000:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()

    model = SeedNet(pretrained=False)
    model.load_state_dict(torch.load(args.weights))
    model.eval()
    buffer, quarter = io.BytesIO(), {2: "rows", 3: "columns"}
    torch.onnx.export(
        model, (torch.zeros(1, 3, 128, 224), torch.zeros(1, 1, 32, 56)), buffer,
        dynamo=False, opset_version=17,
        input_names=["rgb", "motion"], output_names=["logits"],
        dynamic_axes={"rgb": {2: "height", 3: "width"}, "motion": quarter, "logits": quarter},
    )  # fmt: skip
    exported = onnx.load_from_string(buffer.getvalue())
    halve_weights(exported.graph)
    onnx.checker.check_model(exported)
    onnx.save(exported, args.out)


if __name__ == "__main__":
    main()
