"""Depthwise convolutions whose gradients are quick on a CPU.

PyTorch spends two thirds of a training step on those of strided and 5x5 kernels.
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import nn


@numba.njit(fastmath=True)
def _gradients(
    image: np.ndarray,
    weight: np.ndarray,
    grad: np.ndarray,
    stride: int,
    to_image: np.ndarray,
    to_weight: np.ndarray,
) -> None:
    """Images and gradients are (N, H, W, C); weights are (k, k, C)."""
    size = weight.shape[0]
    for n, y, x in np.ndindex(grad.shape[:3]):
        for i in range(size):
            for j in range(size):
                row, column = y * stride + i - size // 2, x * stride + j - size // 2
                if 0 <= row < image.shape[1] and 0 <= column < image.shape[2]:
                    for c in range(grad.shape[3]):
                        to_weight[i, j, c] += grad[n, y, x, c] * image[n, row, column, c]
                        to_image[n, row, column, c] += grad[n, y, x, c] * weight[i, j, c]


def _channels_last(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().permute(0, 2, 3, 1).float().contiguous().numpy()


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: torch.Tensor, weight: torch.Tensor, stride: int) -> torch.Tensor:
        weight = weight.to(image.dtype)
        ctx.save_for_backward(image, weight)
        ctx.stride = stride
        return torch.conv2d(image, weight, None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        image, weight = ctx.saved_tensors
        pixels, taps = _channels_last(image), _channels_last(weight.transpose(0, 1))[0]
        to_image, to_weight = np.zeros_like(pixels), np.zeros_like(taps)
        _gradients(pixels, taps, _channels_last(grad), ctx.stride, to_image, to_weight)
        return (
            torch.from_numpy(to_image).permute(0, 3, 1, 2),
            torch.from_numpy(to_weight).permute(2, 0, 1)[:, None],
            None,
        )


class _QuickConv(nn.Conv2d):
    def forward(self, image: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return super().forward(image)
        return _Depthwise.apply(image, self.weight, self.stride[0])


def quicken(model: nn.Module) -> None:
    """Switch the slow convolutions of `model` over, in place."""
    for module in model.modules():
        depthwise = isinstance(module, nn.Conv2d) and module.groups > 1
        if depthwise and (module.stride[0] > 1 or module.kernel_size[0] > 3):
            module.__class__ = _QuickConv
