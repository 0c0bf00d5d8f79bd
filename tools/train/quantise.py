"""Turn a float network into one that computes with bytes, which is smaller and quicker."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime import quantization

Feed = dict[str, np.ndarray]


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)


def _channel_means(model: onnx.ModelProto, name: str, feeds: list[Feed]) -> np.ndarray:
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    opened.graph.output.append(onnx.ValueInfoProto(name=name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options)
    return np.mean([session.run([name], feed)[0].mean((0, 2, 3)) for feed in feeds], 0)


def _correct_biases(rounded: onnx.ModelProto, exact: onnx.ModelProto, feeds: list[Feed]) -> None:
    """Rounding shifts each channel's mean. Shift it back, layer by layer (Nagel et al., 2019)."""
    stored = {tensor.name: tensor for tensor in rounded.graph.initializer}
    makers = {node.output[0]: node for node in rounded.graph.node}
    twins = {node.name: node for node in rounded.graph.node}
    for node in exact.graph.node:
        if node.op_type != "Conv" or len(node.input) < 3:
            continue
        twin = twins[node.name]
        bias, scale = (stored[name] for name in makers[twin.input[2]].input[:2])
        wanted = _channel_means(exact, node.output[0], feeds)
        shift = wanted - _channel_means(rounded, twin.output[0], feeds)
        steps = np.rint(shift / numpy_helper.to_array(scale)).astype(np.int32)
        bias.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(bias) + steps, bias.name))


def quantised(
    exact: onnx.ModelProto, feeds: list[Feed], **overrides: list[dict]
) -> onnx.ModelProto:
    """`feeds` set the range of each tensor, except those whose scale `overrides` gives."""
    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "given.onnx"), Path(folder, "made.onnx")
        onnx.save(exact, given)
        quantization.quantize_static(
            given,
            made,
            _Reader(feeds),
            op_types_to_quantize=["Conv", "Relu", "Add", "Resize"],
            per_channel=True,
            reduce_range=True,  # or the 16-bit sums of AVX2 overflow
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"TensorQuantOverrides": overrides},
        )
        rounded = onnx.load(made)
    _correct_biases(rounded, exact, feeds[:4])
    return rounded
