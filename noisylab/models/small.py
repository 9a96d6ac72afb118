"""Backbones that train in seconds on a CPU."""

import itertools
import math
from typing import ClassVar

import torch
from torch import nn

from noisylab.models.network import MODELS, Backbone, ComputeSpec
from noisylab.options import option


def dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]


@MODELS.register("linear")
class Linear(Backbone):
    """Logistic regression."""

    convolutional: ClassVar[bool] = False

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        return nn.Flatten(), math.prod(shape)


@MODELS.register("mlp")
class MLP(Backbone):
    """Two hidden layers with batch norm."""

    convolutional: ClassVar[bool] = False
    width: int = option(256, "Units per hidden layer.", ge=1, le=16384)

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        layers = [nn.Flatten(), *dense(math.prod(shape), self.width), *dense(self.width, self.width)]
        return nn.Sequential(*layers), self.width


@MODELS.register("cnn")
class CNN(Backbone):
    """Three blocks of convolution, pooling and batch norm, then one hidden layer."""

    width: int = option(16, "Channels of the first block; each later block doubles them.", ge=1, le=1024)

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        layers: list[nn.Module] = []
        for inputs, outputs in itertools.pairwise([shape[0], self.width, 2 * self.width, 4 * self.width]):
            layers += [
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                nn.MaxPool2d(2, ceil_mode=True),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            ]
        flat = 4 * self.width * math.ceil(shape[1] / 8) * math.ceil(shape[2] / 8)
        body = nn.Sequential(*layers, nn.Flatten(), *dense(flat, 8 * self.width))
        return body.to(memory_format=torch.channels_last), 8 * self.width  # type: ignore[call-overload]
