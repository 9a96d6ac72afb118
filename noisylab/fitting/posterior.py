"""Which labels are wrong: each example's chances of being each class, given its input and its label.

That posterior is proportional to q(class | x) T[class, label], and the difficulty is q. A network that learned
from noisy labels predicts the *observed* label, so its doubt mixes two things: classes that overlap, and labels that
are wrong. There are two ways to part them, and held-out labels decide which one suits the data.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.tensor_math import neighbours, one_hot
from noisylab.transition.base import normalize_rows

NEIGHBOURS = 10
PAIRS = 2e9  # distances to compute; a set with more votes within random parts of it
MAX_WIDTH = 4096  # of vectors whose covariance is worth inverting
SURE = 0.9
CLUSTER_ROUNDS = 8
TEMPERATURES = [2 ** (half / 2) for half in range(9)]
CALIBRATION_VALUES = 2_000_000  # examples times classes that T and the temperature are fitted on


@dataclass(frozen=True)
class Posterior:
    classes: Tensor  # [N, C]
    matrix: Tensor  # T
    wrong: Tensor  # [N] the chance that the label is wrong
    by_clusters: bool
    cautious: Tensor  # [N, C]; here a label stands unless calibration is SURE that it is wrong


def posterior(log_p: Tensor, labels: Tensor, folds: Tensor, vectors: Tensor | None) -> Posterior:
    """`log_p` is out of fold. `vectors` are the standardised inputs, if they are features and not pixels."""
    log_p = log_p.clamp_min(-30)  # or a class that is ruled out would make the calibration's gradient NaN
    predicted, opinions, by_clusters = log_p.argmax(dim=1), [log_p], False
    if vectors is not None:
        near = nearest_others(vectors)
        opinions.append((_votes(one_hot(predicted, log_p.shape[1]), near) + 0.02).log())
    q, matrix = calibrated(opinions, labels)
    cautious = combine(q, matrix, labels)
    cautious = torch.where(cautious.gather(1, labels[:, None]) < 1 - SURE, cautious, one_hot(labels, log_p.shape[1]))
    if vectors is not None and vectors.shape[1] <= MAX_WIDTH:
        clusters = clustered(vectors, labels, one_hot(predicted, log_p.shape[1]), folds)
        if by_clusters := as_accurate(clusters.argmax(dim=1), predicted, labels):
            members = combine(clusters, counted(clusters, labels), labels)
            # Gaussians are far too sure of themselves. A label stands if the network or the neighbours back it.
            q = 0.8 * clusters + 0.1 * q + 0.1 * _votes(members, near)
            matrix = counted(members, labels)
    classes = combine(q, matrix, labels)
    wrong = classes.scatter(1, labels[:, None], 0).sum(dim=1)
    return Posterior(classes, counted(classes, labels), wrong, by_clusters, cautious)


def combine(q: Tensor, matrix: Tensor, labels: Tensor) -> Tensor:
    return F.normalize(q * matrix.T[labels] + 1e-20, p=1, dim=1, eps=0)


def counted(classes: Tensor, labels: Tensor) -> Tensor:
    """T from each example's soft class and its label."""
    counts = classes.new_zeros(classes.shape[1], classes.shape[1]).index_add_(0, labels, classes).T
    return normalize_rows(counts + 1e-3 * torch.eye(len(counts)))


def calibrated(opinions: list[Tensor], labels: Tensor) -> tuple[Tensor, Tensor]:
    """The q and T under which the labels are likeliest, with q a tempered product of the opinions.

    Errors that occur even where the network is sure are noise; those that grow toward a border are overlap. That is
    right if noise depends on the class alone. People also err more on hard examples, and then it finds too little.
    """
    classes = opinions[0].shape[1]
    step = math.ceil(len(labels) * classes / CALIBRATION_VALUES)
    sample, seen = torch.stack([opinion[::step] for opinion in opinions], dim=2), labels[::step]
    start = counted(one_hot(opinions[0].argmax(dim=1), classes), labels)
    weights, bias = torch.full((len(opinions),), 1.5 / len(opinions)), torch.zeros(classes)
    logits = (start + 0.01 / classes).log().contiguous()
    fitted = [tensor.requires_grad_() for tensor in (weights, bias, logits)]
    optimizer = torch.optim.LBFGS(fitted, max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        log_q, log_t = (sample @ weights + bias).log_softmax(dim=1), logits.log_softmax(dim=1)
        likelihood = (log_q + log_t.T[seen]).logsumexp(dim=1).sum()
        # Weak priors. They keep a class from swapping its meaning with another's where examples are few.
        prior = 2 * log_t.diagonal().sum() - bias.square().sum() / 2 - (weights.sum() - 1.5).square() / 8
        value = -(likelihood + prior) / len(seen)
        value.backward()
        return value

    optimizer.step(loss)
    with torch.no_grad():
        scores = sum((weight * opinion for weight, opinion in zip(weights, opinions, strict=True)), bias)
        return scores.softmax(dim=1), logits.softmax(dim=1)


def clustered(vectors: Tensor, labels: Tensor, start: Tensor, folds: Tensor) -> Tensor:
    """Out-of-fold q from a Gaussian per class with one covariance, fitted by EM together with T.

    The shape of the data then sets the borders, so even errors that many examples share cannot move them.
    """
    q, width = torch.empty_like(start), vectors.shape[1]
    for fold in folds.unique():
        x, seen, members = (tensor[folds != fold] for tensor in (vectors, labels, start))
        scatter, shrink = (x.T @ x).double(), width / (width + len(x))
        for _ in range(CLUSTER_ROUNDS):
            sizes = members.sum(dim=0).double()
            means = (members.T @ x).double() / sizes[:, None].clamp_min(1e-6)
            covariance = (scatter - (means.T * sizes) @ means) / len(x)
            ridge = shrink * covariance.diagonal().mean().clamp_min(0) + 1e-4
            directions = torch.linalg.solve((1 - shrink) * covariance + ridge * torch.eye(width), means.T)
            offsets = (sizes / len(x)).log() - (means * directions.T).sum(dim=1) / 2
            scores, matrix = torch.addmm(offsets.float(), x, directions.float()), counted(members, seen)
            members = combine(tempered(scores, matrix, seen), matrix, seen)
        q[folds == fold] = torch.addmm(offsets.float(), vectors[folds == fold], directions.float()).softmax(dim=1)
    return q


def tempered(scores: Tensor, matrix: Tensor, labels: Tensor) -> Tensor:
    """The softmax at the temperature that explains the labels best. A surer one would drown out the labels."""
    step = math.ceil(scores.numel() / CALIBRATION_VALUES)
    sample, evidence = scores[::step], matrix.T[labels[::step]]
    best = max(TEMPERATURES, key=lambda t: ((sample / t).softmax(dim=1) * evidence).sum(dim=1).log().sum().item())
    return (scores / best).softmax(dim=1)


def as_accurate(ours: Tensor, theirs: Tensor, labels: Tensor) -> bool:
    """Whether our predictions match the labels as often as theirs, give or take a hundredth and a standard error."""
    gaps = (ours == labels).double() - (theirs == labels).double()
    return bool(gaps.mean() >= -0.01 * (theirs == labels).double().mean() - gaps.std() / len(gaps) ** 0.5)


def nearest_others(vectors: Tensor) -> Tensor:
    order = torch.randperm(len(vectors), generator=torch.Generator().manual_seed(0))
    near = order.new_empty(len(vectors), min(NEIGHBOURS, len(vectors) - 1))
    for part in order.tensor_split(min(math.ceil(len(vectors) ** 2 / PAIRS), math.ceil(len(vectors) / 2000))):
        near[part] = part[neighbours(vectors[part], near.shape[1])]
    return near


def _votes(classes: Tensor, near: Tensor) -> Tensor:
    return F.embedding_bag(near, classes, mode="mean")
