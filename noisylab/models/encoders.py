"""The small side networks of the causal methods."""

import itertools
import math

import torch
from torch import Tensor, nn

from noisylab.models.network import Backbone, ComputeSpec, Network, run_in
from noisylab.models.small import MLP
from noisylab.models.small_maps import convolve, flatten, to_position_major


class Stack(nn.Sequential):
    """Stride-2 convolutions among other layers, flattened. They run on position-major maps."""

    def forward(self, x: Tensor) -> Tensor:
        size, x = (x.shape[2], x.shape[3]), to_position_major(x)
        for layer in self:
            if isinstance(layer, nn.Conv2d):
                x, size = convolve(x, size, layer.weight, stride=2), (math.ceil(size[0] / 2), math.ceil(size[1] / 2))
            else:
                x = layer(x)
        return flatten(x)


def encoder(backbone: Backbone, shape: tuple[int, ...], outputs: int, compute: ComputeSpec) -> Network:
    """A stack of stride-2 convolutions, or a small MLP beside a backbone that sees its input as a vector."""
    if not backbone.convolutional:
        return MLP(width=128).build(shape, outputs, compute)
    widths = [32, 64, 128, 256, 512][: 5 if shape[1] > 64 else 4]
    layers: list[nn.Module] = []
    for inputs, width in itertools.pairwise([shape[0], *widths]):
        layers += [nn.Conv2d(inputs, width, 3, 2, 1, bias=False), nn.BatchNorm2d(width), nn.LeakyReLU(inplace=True)]
    is_quicker = compute == ComputeSpec("cpu", torch.bfloat16) and len(widths) == 4  # by a third; elsewhere slower
    body = Stack(*layers) if is_quicker else nn.Sequential(*layers, nn.Flatten())
    body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    places = math.prod(math.ceil(side / 2 ** len(widths)) for side in shape[1:])
    return Network(body, widths[-1] * places, outputs, compute.dtype)


class Decoder(nn.Module):
    """From a vector to an input of this shape: transposed convolutions, or a small MLP."""

    def __init__(self, backbone: Backbone, shape: tuple[int, ...], length: int, compute: ComputeSpec) -> None:
        super().__init__()
        self.shape, self.dtype = shape, compute.dtype
        if not backbone.convolutional:
            self.layers = nn.Sequential(
                MLP(width=128).build((length,), math.prod(shape), compute), nn.Unflatten(1, shape)
            )
            return
        start = (256, math.ceil(shape[1] / 16), math.ceil(shape[2] / 16))
        layers: list[nn.Module] = [nn.Linear(length, math.prod(start)), nn.Unflatten(1, start)]
        for inputs, width in itertools.pairwise([256, 128, 64, 32, 32]):
            enlarge = nn.ConvTranspose2d(inputs, width, 3, 2, 1, output_padding=1, bias=False)
            layers += [enlarge, nn.BatchNorm2d(width), nn.LeakyReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(32, shape[0], 3, padding=1))
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, vector: Tensor) -> Tensor:
        return run_in(self.dtype, self.layers, vector)[:, :, : self.shape[1], : self.shape[2]]


class Conditioned(nn.Module):
    """An encoder of an image and a vector, which enters as one more channel."""

    def __init__(
        self, backbone: Backbone, shape: tuple[int, ...], length: int, outputs: int, compute: ComputeSpec
    ) -> None:
        super().__init__()
        extra = (1, *shape[1:]) if math.prod(shape[1:]) > 1 else (length, 1, 1)  # a table's rows have one pixel
        self.channel = nn.Sequential(nn.Linear(length, math.prod(extra)), nn.Unflatten(1, extra))
        self.encoder = encoder(backbone, (shape[0] + extra[0], *shape[1:]), outputs, compute)

    def forward(self, image: Tensor, vector: Tensor) -> Tensor:
        joined = torch.cat([image, self.channel(vector)], dim=1)
        return self.encoder(joined.contiguous(memory_format=torch.channels_last))
