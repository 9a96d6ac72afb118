"""Which labels are wrong: each example's chances of being each class, given its input and its label.

That posterior is proportional to q(class | x) T[class, label], and the difficulty is q. What learned from noisy labels
predicts the *observed* label, so its doubt mixes two things: classes that overlap, and labels that are wrong. There are
two ways to part them, and held-out labels decide which one suits the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data.neighbours import nearest_others
from noisylab.fitting.calibration import calibrated
from noisylab.fitting.clusters import MAX_WIDTH, clustered
from noisylab.fitting.noise_matrix import combine, counted
from noisylab.tensor_math import one_hot

NEIGHBOURS = 10
SEPARATED = 0.95  # the confidence that clusters must have, in the mean over the classes
SHARED_ERRORS = 0.03  # the lead that learners may have over clusters, since they also predict some of the wrong labels


@dataclass(frozen=True)
class Posterior:
    q: Tensor  # [N, C] from the input alone
    classes: Tensor  # [N, C] from the label too
    near: Tensor  # [N, NEIGHBOURS] each example's nearest others
    by_clusters: bool


def posterior(
    opinions: Sequence[Tensor], labels: Tensor, folds: Tensor, vectors: Tensor | None, groups: Tensor | None = None
) -> Posterior:
    """`opinions` are out-of-fold log-probabilities. `vectors` are the standardised inputs, unless those are pixels."""
    classes, mean = opinions[0].shape[1], torch.stack([*opinions]).mean(dim=0)
    near = nearest_others(mean if vectors is None else vectors, NEIGHBOURS, groups)[1]
    if vectors is not None:
        opinions = [*opinions, (_votes(one_hot(mean.argmax(dim=1), classes), near) + 0.02).log()]
    q, matrix = calibrated(opinions, labels)
    if vectors is not None and vectors.shape[1] <= MAX_WIDTH:
        clusters = clustered(vectors, labels, one_hot(q.argmax(dim=1), classes), folds)
        keep_up = as_accurate(clusters.argmax(dim=1), (q @ matrix).argmax(dim=1), labels, share=SHARED_ERRORS)
        if keep_up and _are_separated(clusters):
            members = combine(clusters, counted(clusters, labels), labels)
            # Gaussians are far too sure of themselves. A label stands if the learners or the neighbours back it.
            q = 0.8 * clusters + 0.1 * q + 0.1 * _votes(members, near)
            return Posterior(q, combine(q, counted(members, labels), labels), near, by_clusters=True)
    return Posterior(q, combine(q, matrix, labels), near, by_clusters=False)


def as_accurate(ours: Tensor, theirs: Tensor, labels: Tensor, share: float = 0.01, errors: float = 1) -> bool:
    """Whether our predictions match the labels as often as theirs, give or take that share and standard errors."""
    gaps = (ours == labels).double() - (theirs == labels).double()
    slack = share * (theirs == labels).double().mean() + errors * gaps.std(correction=0) / len(gaps) ** 0.5
    return bool(gaps.mean() >= -slack)


def _are_separated(clusters: Tensor) -> bool:
    confidence, nearest = clusters.max(dim=1)
    sizes = nearest.bincount()
    return bool((nearest.bincount(confidence) / sizes)[sizes > 0].mean() > SEPARATED)


def _votes(classes: Tensor, near: Tensor) -> Tensor:
    return F.embedding_bag(near, classes, mode="mean")
