"""Convolutions on small feature maps as batched matrix products.

With the stock stem, a 32x32 image is 8x8 in a ResNet's first stage and 1x1 in its last. There a 3x3 kernel
mostly meets padding, and libraries' kernels run far below the speed of a matrix product.

Small maps are held position-major: the tensor has shape [1, C, H * W, B] in channels-last memory, which is
[H * W, B, C]. Batch norm and activations cannot tell the difference.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.models.schemes import Size, quickest


class Transform(nn.Module):
    """Applies a matrix to the first dimension of a tensor, or one matrix to its rows and one to its columns."""

    rows: Tensor
    columns: Tensor | None

    def __init__(self, rows: Tensor, columns: Tensor | None = None) -> None:
        super().__init__()
        # One pass over memory is quicker than two, until the joint matrix grows large.
        if columns is not None and rows.numel() * columns.numel() <= 1500:
            rows, columns = torch.kron(rows.contiguous(), columns.contiguous()), None
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("columns", columns, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        out = self.rows @ x.reshape(self.rows.shape[1], -1)
        if self.columns is not None:
            out = torch.bmm(self.columns.expand(len(out), -1, -1), out.view(len(out), self.columns.shape[1], -1))
        return out.view(-1, *x.shape[1:])


class SmallConv(nn.Module):
    """Stands in for a bias-free 1x1 or 3x3 convolution with "same" padding, on inputs of one known size."""

    def __init__(self, conv: nn.Conv2d, size: Size, position_major: bool, low_precision: bool = False) -> None:
        super().__init__()
        self.size, self.position_major = size, position_major
        self.stride, self.side = conv.stride[0], conv.kernel_size[0]
        self.out_size = math.ceil(size[0] / self.stride), math.ceil(size[1] / self.stride)
        # With a single output position, taps beyond the map meet only padding and never get a gradient.
        self.single = self.out_size == (1, 1) and self.side == 3
        self.live = tuple(slice(1, 1 + n) if self.single else slice(None) for n in size)
        kernel = conv.weight.detach().permute(2, 3, 1, 0)[self.live]  # [rows, columns, in, out]
        self.weight = nn.Parameter(kernel.clone(memory_format=torch.contiguous_format))
        needs_scheme = position_major and self.side == 3 and not self.single
        self.schemes = quickest(size, self.stride, low_precision) if needs_scheme else []
        if self.schemes:
            self.spread, self.mix, self.collect = map(Transform, *self.schemes, strict=True)

    def stock_layout(self, kernel: Tensor) -> Tensor:
        """The weight or its gradient as nn.Conv2d holds it, with zeros for the taps that do nothing."""
        full = kernel.new_zeros(self.side, self.side, *kernel.shape[2:])
        full[self.live] = kernel.detach()
        return full.permute(3, 2, 0, 1).contiguous()

    def forward(self, x: Tensor) -> Tensor:
        if not self.position_major:
            kernel = self.weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
            if self.side == 1:  # with a stride and few channels, oneDNN's backward pass corrupts the heap on AVX2
                return F.conv2d(x[:, :, :: self.stride, :: self.stride], kernel)
            return F.conv2d(x, kernel, stride=self.stride, padding=0 if self.single else 1)
        maps, taps = (x.permute(0, 2, 3, 1).squeeze(0), self.weight.flatten(0, 1))  # [H * W, B, in], [taps, in, out]
        if self.side == 1 and self.stride > 1:
            maps = maps.unflatten(0, self.size)[:: self.stride, :: self.stride].flatten(0, 1)
        if len(taps) == 1:
            out = maps @ taps.squeeze(0)
        elif self.single:
            out = torch.bmm(maps, taps).sum(dim=0, keepdim=True)
        elif self.schemes:
            out = self.collect(torch.bmm(self.spread(maps), self.mix(taps)))
        else:
            return convolve(x, self.size, self.weight.permute(3, 2, 0, 1), self.stride)
        return out[None].permute(0, 3, 1, 2)


def convolve(x: Tensor, size: Size, kernel: Tensor, stride: int) -> Tensor:
    """A 3x3 convolution of position-major maps. With the batch as a third axis, the library works on long rows."""
    kernel = kernel[..., None].contiguous(memory_format=torch.channels_last_3d)
    volume = x.permute(0, 2, 3, 1).unflatten(1, size).movedim(-1, 1)
    out = F.conv3d(volume, kernel, stride=(stride, stride, 1), padding=(1, 1, 0))
    return out.movedim(1, -1).flatten(1, 2).permute(0, 3, 1, 2)


def to_position_major(x: Tensor) -> Tensor:
    return x.permute(2, 3, 0, 1).flatten(0, 1).contiguous()[None].permute(0, 3, 1, 2)


def flatten(x: Tensor) -> Tensor:
    """[B, C * H * W] from a position-major tensor."""
    return x.permute(0, 2, 3, 1).squeeze(0).permute(1, 2, 0).flatten(1)


def mean_over_positions(x: Tensor) -> Tensor:
    """[B, C] from a position-major tensor."""
    return x.permute(0, 2, 3, 1).squeeze(0).mean(dim=0)
