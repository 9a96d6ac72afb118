"""Small operations on tensors that estimators, methods and fits share."""

import torch
from torch import Tensor


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """Unlike torch's, it checks no label on the host, so a GPU never waits."""
    return (labels[:, None] == torch.arange(classes, device=labels.device)).float()


def neighbours(points: Tensor, count: int) -> Tensor:
    """The indices of each point's nearest others, in chunks so that memory stays linear."""
    found, lengths = [], points.square().sum(dim=1)
    for start in range(0, len(points), 1000):
        distances = torch.addmm(lengths, points[start : start + 1000], points.T, alpha=-2)
        distances.diagonal(start).fill_(torch.inf)
        found.append(distances.topk(count, largest=False).indices)
    return torch.cat(found)


def mean_and_spread(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Of each feature, for standardising it."""
    std, mean = torch.std_mean(vectors, dim=0, correction=0)
    std = std.maximum((vectors.amax(dim=0) - vectors.amin(dim=0)) / 10)  # or a rare category would shout
    return mean, torch.where(std > 0, std, 1)
