"""Convolutions on small feature maps as batched matrix products.

With the stock stem, a 32x32 image is 8x8 in a ResNet's first stage and 1x1 in its last. There a 3x3 kernel
mostly meets padding, and libraries' kernels run far below the speed of a matrix product. Along one axis, any
convolution is `collect @ ((mix @ kernel) * (spread @ input))`, and a good choice of the three matrices needs
fewer products than the plain sum. All rewrites here are exact up to rounding.

Small maps are held position-major: the tensor has shape [1, C, H * W, B] in channels-last memory, which is
[H * W, B, C]. Batch norm and activations cannot tell the difference.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Size = tuple[int, int]


@dataclass(frozen=True)
class Scheme:
    """One axis of a convolution."""

    spread: Tensor  # [products, inputs]
    mix: Tensor  # [products, taps]
    collect: Tensor  # [outputs, products]


def karatsuba() -> Scheme:
    """Two outputs from two inputs in three products, not six."""
    spread, collect = torch.tensor([[1.0, 1], [0, 1], [1, 0]]), torch.tensor([[1.0, 1, 0], [1, 0, 1]])
    return Scheme(spread, torch.tensor([[0.0, 1, 0], [0, -1, 1], [1, -1, 0]]), collect)


def winograd(length: int) -> Scheme:
    """Tiles of four outputs in six products, not twelve (Lavin and Gray 2016)."""
    # These interpolation points round several times less than the customary 0, ±1, ±2.
    points = torch.tensor([0, 1.5, -1.5, 2 / 3, -2 / 3], dtype=torch.float64)

    def evaluate(coefficients: int) -> Tensor:  # the last row is the point at infinity
        return torch.cat([points[:, None] ** torch.arange(coefficients), torch.eye(coefficients)[-1:]])

    tiles = math.ceil(length / 4)
    windows = torch.eye(4 * tiles + 2, dtype=torch.float64)[:, 1 : length + 1]  # zero padding, then the map
    spread = torch.cat([evaluate(6).inverse().T @ windows[4 * tile : 4 * tile + 6] for tile in range(tiles)])
    collect = torch.block_diag(*[evaluate(4).T] * tiles)[:length]
    return Scheme(spread.float(), evaluate(3).repeat(tiles, 1).float(), collect.float())


def plain(length: int, stride: int) -> Scheme:
    """One product for each tap that meets the map, and none for those that meet padding."""
    outputs = math.ceil(length / stride)
    meetings = [(o * stride + tap - 1, tap, o) for o in range(outputs) for tap in range(3)]
    inputs, taps, places = torch.tensor([meeting for meeting in meetings if 0 <= meeting[0] < length]).T
    return Scheme(torch.eye(length)[inputs], torch.eye(3)[taps], torch.eye(outputs)[:, places])


def best_scheme(length: int, stride: int) -> Scheme:
    if stride > 1 or length == 1:
        return plain(length, stride)
    return karatsuba() if length == 2 else winograd(length)


class BothAxes(nn.Module):
    """Applies one matrix to the rows and one to the columns of a tensor shaped [rows * columns, ...]."""

    rows: Tensor
    columns: Tensor

    def __init__(self, rows: Tensor, columns: Tensor) -> None:
        super().__init__()
        # One pass over memory is quicker than two, until the joint matrix grows large.
        self.joint = rows.numel() * columns.numel() <= 1500
        rows = torch.kron(rows.contiguous(), columns.contiguous()) if self.joint else rows
        self.register_buffer("rows", rows, persistent=False)
        self.register_buffer("columns", columns, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        out = self.rows @ x.reshape(self.rows.shape[1], -1)
        if not self.joint:
            out = torch.bmm(self.columns.expand(len(out), -1, -1), out.view(len(out), self.columns.shape[1], -1))
        return out.view(-1, *x.shape[1:])


class SmallConv(nn.Module):
    """Stands in for a bias-free 1x1 or 3x3 convolution with "same" padding, on inputs of one known size."""

    def __init__(self, conv: nn.Conv2d, size: Size, position_major: bool) -> None:
        super().__init__()
        self.size, self.position_major = size, position_major
        self.stride, self.side = conv.stride[0], conv.kernel_size[0]
        self.out_size = math.ceil(size[0] / self.stride), math.ceil(size[1] / self.stride)
        # With a single output position, taps beyond the map meet only padding and never get a gradient.
        self.single = self.out_size == (1, 1) and self.side == 3
        self.live = tuple(slice(1, 1 + n) if self.single else slice(None) for n in size)
        kernel = conv.weight.detach().permute(2, 3, 1, 0)[self.live]  # [rows, columns, in, out]
        self.weight = nn.Parameter(kernel.clone(memory_format=torch.contiguous_format))
        if position_major and self.side == 3 and not self.single:
            rows, columns = (best_scheme(n, self.stride) for n in size)
            self.spread = BothAxes(rows.spread, columns.spread)
            self.mix = BothAxes(rows.mix, columns.mix)
            self.collect = BothAxes(rows.collect, columns.collect)

    def stock_layout(self, kernel: Tensor) -> Tensor:
        """The weight or its gradient as nn.Conv2d holds it, with zeros for the taps that do nothing."""
        full = kernel.new_zeros(self.side, self.side, *kernel.shape[2:])
        full[self.live] = kernel.detach()
        return full.permute(3, 2, 0, 1).contiguous()

    def forward(self, x: Tensor) -> Tensor:
        if not self.position_major:
            kernel = self.weight.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
            return F.conv2d(x, kernel, stride=self.stride, padding=0 if self.single else self.side // 2)
        maps, taps = (x.permute(0, 2, 3, 1).squeeze(0), self.weight.flatten(0, 1))  # [H * W, B, in], [taps, in, out]
        if self.side == 1 and self.stride > 1:
            maps = maps.unflatten(0, self.size)[:: self.stride, :: self.stride].flatten(0, 1)
        if len(taps) == 1:
            out = maps @ taps.squeeze(0)
        elif self.single:
            out = torch.bmm(maps, taps).sum(dim=0, keepdim=True)
        else:
            out = self.collect(torch.bmm(self.spread(maps), self.mix(taps)))
        return out[None].permute(0, 3, 1, 2)


def to_position_major(x: Tensor) -> Tensor:
    return x.permute(2, 3, 0, 1).flatten(0, 1).contiguous()[None].permute(0, 3, 1, 2)


def mean_over_positions(x: Tensor) -> Tensor:
    """[B, C] from a position-major tensor."""
    return x.permute(0, 2, 3, 1).squeeze(0).mean(dim=0)
