"""Parting noise from overlap by the shape of the data."""

import torch
from torch import Tensor

from noisylab.fitting.noise_matrix import combine, counted, every_nth

MAX_WIDTH = 4096  # of vectors whose covariance is worth inverting
ENOUGH, PER_CLASS = 20_000, 100  # examples for the one covariance, and for each mean
ROUNDS = 8
TEMPERATURES = [2 ** (half / 2) for half in range(9)]


def clustered(vectors: Tensor, labels: Tensor, start: Tensor, folds: Tensor) -> Tensor:
    """Out-of-fold q from a Gaussian per class with one covariance, fitted by EM together with T.

    The shape of the data then sets the borders, so even errors that many examples share cannot move them.
    """
    q, width = torch.empty_like(start), vectors.shape[1]
    is_sampled = _sample(start.argmax(dim=1))
    for fold in folds.unique():
        x, seen, members = (tensor[is_sampled & (folds != fold)] for tensor in (vectors, labels, start))
        scatter, shrink = (x.T @ x).double(), width / (width + len(x))
        for _ in range(ROUNDS):
            sizes = members.sum(dim=0).double()
            means = (members.T @ x).double() / sizes[:, None].clamp_min(1e-6)
            covariance = (scatter - (means.T * sizes) @ means) / len(x)
            ridge = shrink * covariance.diagonal().mean().clamp_min(0) + 1e-4
            directions = torch.linalg.solve((1 - shrink) * covariance + ridge * torch.eye(width), means.T)
            offsets = (sizes / len(x)).log() - (means * directions.T).sum(dim=1) / 2
            scores, matrix = torch.addmm(offsets.float(), x, directions.float()), counted(members, seen)
            members = combine(_tempered(scores, matrix, seen), matrix, seen)
        q[folds == fold] = torch.addmm(offsets.float(), vectors[folds == fold], directions.float()).softmax(dim=1)
    return q


def _sample(classes: Tensor) -> Tensor:
    """Whether each example is among the first of all, which are in random order, or among the first of its class."""
    sizes = classes.bincount()
    place_in_class = classes.argsort(stable=True).argsort() - (sizes.cumsum(dim=0) - sizes)[classes]
    return (torch.arange(len(classes)) < ENOUGH) | (place_in_class < PER_CLASS)


def _tempered(scores: Tensor, matrix: Tensor, labels: Tensor) -> Tensor:
    """The softmax at the temperature that explains the labels best. A surer one would drown out the labels."""
    sample, evidence = scores[every_nth(scores)].T.contiguous(), matrix[:, labels[every_nth(scores)]]
    best = max(TEMPERATURES, key=lambda t: ((sample / t).softmax(dim=0) * evidence).sum(dim=0).log().sum().item())
    return (scores / best).softmax(dim=1)
