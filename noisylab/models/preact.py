"""The pre-activation ResNet-18 (He et al. 2016) of the semi-supervised methods."""

import itertools
from typing import ClassVar

import torch
from torch import Tensor, nn

from noisylab.models.network import MODELS, Backbone, ComputeSpec


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.activate = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU(inplace=True))
        self.residual = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else None

    def forward(self, x: Tensor) -> Tensor:
        active = self.activate(x)
        return self.residual(active) + (self.shortcut(active) if self.shortcut else x)


@MODELS.register("preact-resnet18")
class PreActResNet18(Backbone):
    """ResNet-18 with batch norm and ReLU before each convolution, and a 3x3 stem."""

    slow_start: ClassVar[int] = 300

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        stem = nn.Conv2d(shape[0], 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU(inplace=True)
        blocks = itertools.starmap(Block, itertools.pairwise([64, 64, 64, 128, 128, 256, 256, 512, 512]))
        body = nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        return body.to(memory_format=torch.channels_last), 512  # type: ignore[call-overload]
