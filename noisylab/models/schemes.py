"""Ways to convolve a small map in few products.

Any convolution is `collect @ ((mix @ kernel) * (spread @ input))`, and a good choice of the three matrices needs
fewer products than the plain sum. All schemes here are exact up to rounding, for a 3x3 kernel with "same" padding.
"""

import itertools
import math
from typing import NamedTuple

import torch
from torch import Tensor

Size = tuple[int, int]


class Scheme(NamedTuple):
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


def direct(length: int, stride: int) -> Scheme:
    """One product for each tap that meets the map, and none for those that meet padding."""
    outputs = math.ceil(length / stride)
    meetings = [(o * stride + tap - 1, tap, o) for o in range(outputs) for tap in range(3)]
    inputs, taps, places = torch.tensor([meeting for meeting in meetings if 0 <= meeting[0] < length]).T
    return Scheme(torch.eye(length)[inputs], torch.eye(3)[taps], torch.eye(outputs)[:, places])


def fourier(size: Size) -> Scheme:
    """Both axes at once. It needs fewer products than Winograd's tiles and rounds a third as much.

    One line of padding serves both edges of a cyclic convolution. Each pair of conjugate frequencies takes three real
    products, since Re(abc) is 4/3 of the sum of Re(au) Re(bu) Re(cu) over the cube roots u of one.
    """
    periods, waves = [n + 1 for n in size], []
    for frequency in itertools.product(*map(range, periods)):
        conjugate = tuple(-k % period for k, period in zip(frequency, periods, strict=True))
        if frequency == conjugate:
            waves.append((*frequency, 0.0, 1.0))
        elif frequency < conjugate:
            waves += [(*frequency, third / 3, 8 / 3) for third in range(3)]
    frequencies, phases, weights = torch.tensor(waves, dtype=torch.float64).split([2, 1, 1], dim=1)

    def at(points: Tensor) -> Tensor:
        return torch.cos(2 * math.pi * (frequencies / torch.tensor(periods) @ points.T.double() + phases))

    positions, taps = (torch.cartesian_prod(*map(torch.arange, sides)) for sides in (size, (3, 3)))
    collect = (weights * at(positions)).T.contiguous() / math.prod(periods)
    return Scheme(at(-positions).float(), at(taps - 1).float(), collect.float())


def for_axis(length: int, stride: int) -> Scheme:
    if stride > 1 or length == 1:
        return direct(length, stride)
    return karatsuba() if length == 2 else winograd(length)


def quickest(size: Size, stride: int, low_precision: bool) -> list[Scheme]:
    """A scheme for the rows and one for the columns, or one for both, or none if the library does better."""
    if not low_precision or max(size) <= 2:
        return [for_axis(length, stride) for length in size]
    return [fourier(size)] if stride == 1 else []  # Winograd's transforms need float32's digits
