"""The small side networks of the causal methods."""

import itertools
import math

import torch
from torch import Tensor, nn

from noisylab.models.network import Arithmetic, Backbone, Network
from noisylab.models.small import MLP


def encoder(backbone: Backbone, shape: tuple[int, ...], outputs: int, arithmetic: Arithmetic) -> Network:
    """A stack of stride-2 convolutions, or a small MLP beside a backbone that sees its input as a vector."""
    if not backbone.convolutional:
        return MLP(width=128).build(shape, outputs, arithmetic)
    widths = [32, 64, 128, 256, 512][: 5 if shape[1] > 64 else 4]
    layers: list[nn.Module] = []
    for inputs, width in itertools.pairwise([shape[0], *widths]):
        layers += [nn.Conv2d(inputs, width, 3, 2, 1, bias=False), nn.BatchNorm2d(width), nn.LeakyReLU(inplace=True)]
    body = nn.Sequential(*layers, nn.Flatten()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    places = math.prod(math.ceil(side / 2 ** len(widths)) for side in shape[1:])
    return Network(body, widths[-1] * places, outputs, arithmetic.dtype)


class Conditioned(nn.Module):
    """An encoder of an image and a vector, which enters as one more channel."""

    def __init__(
        self, backbone: Backbone, shape: tuple[int, ...], length: int, outputs: int, arithmetic: Arithmetic
    ) -> None:
        super().__init__()
        self.channel = nn.Sequential(nn.Linear(length, math.prod(shape[1:])), nn.Unflatten(1, (1, *shape[1:])))
        self.encoder = encoder(backbone, (shape[0] + 1, *shape[1:]), outputs, arithmetic)

    def forward(self, image: Tensor, vector: Tensor) -> Tensor:
        return self.encoder(torch.cat([image, self.channel(vector)], dim=1))
