"""The seed network: MobileNetV4-Conv-Small, one attention block and a separable decoder."""

import timm
import torch
from data import GREY, UNIT
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"
WIDTHS = (128, 96, 48, 24)  # of the decoder, at strides 32, 16, 8 and 4


def _conv(inputs: int, outputs: int, size: int = 1, *, relu: bool = True) -> nn.Sequential:
    """Pointwise for size 1, depthwise otherwise."""
    groups = inputs if size > 1 else 1
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(True) if relu else nn.Identity())


@torch.no_grad()
def _rescale(stem: nn.Conv2d) -> None:
    """Make a layer that expects ImageNet's normalisation take our input."""
    mean, std = 255 * torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    stem.bias += (stem.weight * (GREY - mean) / std).sum((1, 2, 3))
    stem.weight *= UNIT / std


class Context(nn.Module):
    """Self-attention over the coarsest cells: what stands out depends on the whole frame."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = _conv(width, 3 * width, relu=False)
        self.out = _conv(width, width, relu=False)
        self.mix = nn.Sequential(
            _conv(width, width, 3, relu=False),
            _conv(width, 2 * width),
            _conv(2 * width, width, relu=False),
        )
        self.depth = width // heads
        for last in (self.out, self.mix[-1]):
            nn.init.constant_(last[1].weight, 0.1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(x).reshape(x.shape[0], 3, self.heads, self.depth, -1).unbind(1)
        weights = (q.transpose(2, 3) @ k * self.depth**-0.5).softmax(-1)
        seen = (v @ weights.transpose(2, 3)).reshape(x.shape)
        x = x + self.out(seen.contiguous(memory_format=torch.channels_last))
        return x + self.mix(x)


class Up(nn.Module):
    """Double the resolution and merge the backbone's features of that stride."""

    def __init__(self, coarse: int, skip: int, width: int) -> None:
        super().__init__()
        self.coarse = _conv(coarse, width, relu=False)
        self.skip = _conv(skip, width, relu=False)
        self.merge = nn.Sequential(_conv(width, width, 3, relu=False), _conv(width, width))

    def forward(self, coarse: torch.Tensor, skip: torch.Tensor) -> torch.Tensor:
        coarse = functional.interpolate(self.coarse(coarse), scale_factor=2.0, mode="bilinear")
        return self.merge(functional.relu(coarse + self.skip(skip)))


class SeedNet(nn.Module):
    """(N, 3, H, W) RGB, sides multiples of 32, and motion to logits, both at stride 4.

    Motion evidence, in [0, 1], is added to the features at three depths. All zero means none.

    In training it also returns logits at stride 16.
    """

    def __init__(self, *, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=pretrained, features_only=True, out_indices=(1, 2, 3, 4)
        )
        *skips, deepest = self.backbone.feature_info.channels()
        self.top = nn.Sequential(_conv(deepest, WIDTHS[0]), Context(WIDTHS[0]))
        self.ups = nn.ModuleList(map(Up, WIDTHS, skips[::-1], WIDTHS[1:]))
        self.head = nn.Conv2d(WIDTHS[-1], 1, 1)
        self.side = nn.Conv2d(WIDTHS[1], 1, 1)
        self.motion = nn.ModuleList(
            nn.Conv2d(1, width, step, step, bias=False)
            for width, step in ((skips[1], 2), (skips[2], 4), (WIDTHS[0], 8))
        )
        for conv in self.motion:
            nn.init.zeros_(conv.weight)
        # The first layers find edges and colours, which ImageNet taught well, and cost the most:
        # they stay as they are.
        net = self.backbone.eval()
        early = [(net, "conv_stem"), *((block, "conv") for block in net.blocks[0])]
        for owner, name in early:
            fused = fuse_conv_bn_eval(getattr(owner, name), owner.bn1).requires_grad_(False)
            setattr(owner, name, fused)
            owner.bn1 = nn.ReLU(True)
        _rescale(net.conv_stem)

    def forward(
        self, rgb: torch.Tensor, motion: torch.Tensor
    ) -> torch.Tensor | tuple[torch.Tensor, ...]:
        net, (narrow, context) = self.backbone, self.top
        skips = [net.blocks[0](net.bn1(net.conv_stem(rgb)))]
        for stage, embed in zip(net.blocks[1:3], self.motion, strict=False):
            skips.append(stage(skips[-1]) + embed(motion))
        x, levels = context(narrow(net.blocks[3:](skips[-1])) + self.motion[2](motion)), []
        for up, skip in zip(self.ups, skips[::-1], strict=True):
            x = up(x, skip)
            levels.append(x)
        if not self.training:
            return self.head(x)
        return self.head(x), self.side(levels[0])
