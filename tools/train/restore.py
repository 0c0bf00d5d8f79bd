"""Turn an exported network back into one that can be trained."""

from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from model import SeedNet
from onnx import numpy_helper
from torch import nn

Inputs = tuple[torch.Tensor, torch.Tensor]


def _watch(model: SeedNet, inputs: Inputs, see: Callable[[nn.Module, torch.Tensor], None]) -> None:
    """Show `see` each convolution and batch norm with its input, in the order they run."""
    layers = [m for m in model.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
    hooks = [m.register_forward_pre_hook(lambda m, given: see(m, given[0])) for m in layers]
    model(*inputs)
    for hook in hooks:
        hook.remove()


def _convolutions(path: Path) -> list[list[torch.Tensor]]:
    """The weight, and the bias if any, of each convolution in the file."""
    graph = onnx.load(path).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}

    def real(name: str) -> torch.Tensor:
        steps, scales = (stored[part] for part in makers[name].input[:2])
        return torch.tensor((steps.T * scales).T, dtype=torch.float32)

    nodes = sorted((node for node in graph.node if node.op_type == "Conv"), key=lambda n: n.name)
    return [list(map(real, node.input[1:])) for node in nodes]


def _unfold(norm: nn.Module, x: torch.Tensor) -> None:
    """Give a batch norm the statistics of `x` without changing what it computes."""
    if isinstance(norm, nn.BatchNorm2d):
        norm.running_var, norm.running_mean = torch.var_mean(x, (0, 2, 3))
        norm.bias += norm.weight * norm.running_mean
        norm.weight *= (norm.running_var + norm.eps).sqrt()


@torch.no_grad()
def restore(model: SeedNet, path: Path, inputs: Inputs) -> None:
    """Load `path` into `model`. Export folded the batch norms away; `inputs` recalibrate them."""
    layers: list[nn.Module] = []
    _watch(model.eval(), inputs, lambda layer, _: layers.append(layer))
    pairs = zip(layers, [*layers[1:], None], strict=True)
    convolutions = [(conv, after) for conv, after in pairs if isinstance(conv, nn.Conv2d)]
    for (conv, after), (weight, *bias) in zip(convolutions, _convolutions(path), strict=True):
        if isinstance(after, nn.BatchNorm2d):
            # Filters keep the length they start with, which the learning rates were chosen for.
            gain = weight.flatten(1).norm(dim=1) / conv.weight.flatten(1).norm(dim=1).mean() + 1e-9
            conv.weight.copy_(weight / gain[:, None, None, None])
            after.weight.copy_(gain)
            after.bias.copy_(bias[0])
        else:
            for parameter, values in zip(conv.parameters(), (weight, *bias), strict=True):
                parameter.copy_(values)
    _watch(model, inputs, _unfold)
