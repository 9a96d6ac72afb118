"""Bayes' rule through the transition matrix T, and T from what it gives."""

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.transition.base import normalize_rows

FITTED_VALUES = 2_000_000  # examples times classes that T, weights and temperatures are fitted on


def combine(q: Tensor, matrix: Tensor, labels: Tensor) -> Tensor:
    return F.normalize(q * matrix.T[labels] + 1e-20, p=1, dim=1, eps=0)


def counted(classes: Tensor, labels: Tensor) -> Tensor:
    """T from each example's soft class and its label."""
    counts = classes.new_zeros(classes.shape[1], classes.shape[1]).index_add_(0, labels, classes).T
    return normalize_rows(counts + 1e-3 * torch.eye(len(counts)))


def every_nth(scores: Tensor) -> slice:
    """Enough of the examples [N, C], which are in random order, to fit a few numbers on."""
    return slice(None, None, -(-scores.numel() // FITTED_VALUES))
