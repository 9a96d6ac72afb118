"""Deep k-NN (Bahri, Jiang and Gupta 2020)."""

import math

import torch
from torch import Tensor

from noisylab.methods.base import METHODS
from noisylab.methods.filters import Filtered
from noisylab.options import Range, option
from noisylab.tensor_math import neighbours

ELECTORATE = 50_000  # a larger set votes in parts of this size, so that time stays linear
TREE_WIDTH = 15  # in more dimensions, a k-d tree is slower than comparing all pairs


def wins_vote(points: Tensor, labels: Tensor, classes: int, k: int) -> Tensor:
    """Whether each label is the commonest among the nearest other points."""
    k = max(1, min(k, len(labels) // classes // 2))  # more neighbours than a class has would outvote it
    voters = labels[_nearest(points, k)]
    votes = voters.new_zeros(len(labels), classes).scatter_add_(1, voters, torch.ones_like(voters))
    return votes.gather(1, labels[:, None]).squeeze(1) == votes.amax(dim=1)


def _nearest(points: Tensor, k: int) -> Tensor:
    if not points.is_cpu or points.shape[1] > TREE_WIDTH:
        return neighbours(points, k)
    from scipy.spatial import KDTree

    # The first is the point itself, or one that is equal to it.
    found = KDTree(points, leafsize=64).query(points, range(2, k + 2), workers=torch.get_num_threads())[1]
    return torch.from_numpy(found)


@METHODS.register("dknn")
class DeepNeighbours(Filtered):
    """DKNN: train on the examples whose label wins the vote of their neighbours (Bahri, Jiang and Gupta 2020)."""

    class Options(Filtered.Options):
        k: int = option(500, "Neighbours; at most half a class.", ge=1, search=Range(low=5, high=500, log=True))

    def sieve(self, features: Tensor) -> Tensor:
        with torch.no_grad():
            logits, parts = self.net.head(features), math.ceil(len(features) / ELECTORATE)
        pairs = zip(logits.tensor_split(parts), self.task.labels.tensor_split(parts), strict=True)
        return torch.cat([wins_vote(*pair, self.task.classes, self.options.k) for pair in pairs])
