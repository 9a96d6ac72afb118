"""Each example's nearest others, in time that grows with the number of examples and not with its square."""

from collections.abc import Iterator

import torch
from torch import Tensor

PAIRS = 4e8  # distances to compute, about. Up to 20,000 examples that is all of them
MIN_BLOCK = 1024
CHUNK = 512


def nearest_others(vectors: Tensor, count: int, groups: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The distances and indices [N, count], nearest first, and never of the example's own group.

    Where too few others exist, the distance is infinite.
    """
    count, groups = min(count, len(vectors) - 1), torch.arange(len(vectors)) if groups is None else groups
    distances, near = vectors.new_empty(len(vectors), count), groups.new_empty(len(vectors), count)
    size, generator = max(MIN_BLOCK, int(PAIRS / len(vectors))), torch.Generator().manual_seed(0)
    for block in _blocks(vectors, torch.arange(len(vectors)), size, generator):
        points = vectors[block] - vectors[block].mean(dim=0)  # small numbers lose less to rounding
        lengths, own = points.square().sum(dim=1), groups[block]
        is_grouped = len(own.unique()) < len(own)
        for start in range(0, len(block), CHUNK):
            part = slice(start, start + CHUNK)
            squares = torch.addmm(lengths, points[part], points.T, alpha=-2)
            squares.diagonal(start).fill_(torch.inf)
            if is_grouped:
                squares.masked_fill_(own[part, None] == own, torch.inf)
            least, places = squares.topk(count, largest=False)
            distances[block[part]], near[block[part]] = (least + lengths[part, None]).clamp_min(0).sqrt(), block[places]
    return distances, near


def _blocks(vectors: Tensor, ids: Tensor, size: int, generator: torch.Generator) -> Iterator[Tensor]:
    """The leaves of a random projection tree, so that what is near mostly shares a block."""
    if len(ids) <= size:
        yield ids
        return
    first, second = vectors[ids[torch.randint(len(ids), (2,), generator=generator)]]
    for half in ids[(vectors[ids] @ (first - second)).argsort(stable=True)].tensor_split(2):
        yield from _blocks(vectors, half, size, generator)
