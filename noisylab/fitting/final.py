"""The final model: a network trained on the corrected labels, blended with the learners that add to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Examples
from noisylab.fitting.blend import State, state_of
from noisylab.fitting.budget import Budget
from noisylab.fitting.calibration import minimize
from noisylab.fitting.folds import CrossValidation, predict_part, trained, vectors_of
from noisylab.fitting.learners import Kind, kinds_for, learn
from noisylab.fitting.noise_matrix import every_nth
from noisylab.fitting.search import Pick
from noisylab.fitting.shortening import shortened
from noisylab.methods import Method

REHEARSED = 2000  # examples, which are enough to set a few weights
HEAD_START = 0.005  # of the first rival, which resists the errors that are left and so agrees with them less
LEAST_SHARE = 0.1  # of the weights, for a learner to be kept
NETWORK_SHARE, LEARNER_SHARE = 0.5, 0.15  # of the time that is left


@dataclass(frozen=True)
class Final:
    pick: Pick
    method: Method
    temperature: float  # of the network
    blend: State
    learners: list[str]


def train_final(
    rivals: Sequence[Pick], train: Examples, held_out: CrossValidation, classes: Tensor, budget: Budget
) -> Final:
    """`classes` are each example's chances [N, C]. Corrected labels are too easy, and alone would leave it too sure."""
    corrected, count = replace(train, labels=classes.argmax(dim=1)), classes.shape[1]
    rehearsals = 1 + int((held_out.folds.bincount().cumsum(dim=0)[:-1] < REHEARSED).sum())  # folds, to have that many
    rivals = [shortened(rival, corrected, budget, NETWORK_SHARE / (len(rivals) + rehearsals)) for rival in rivals]
    pick, ids, log_p = _rehearse(rivals, corrected, held_out.folds, rehearsals, classes)
    # Clusters have straight borders, so a regression would win its weight by copying them, right or wrong.
    is_blended = pick.config.gives_vectors and not held_out.posterior.by_clusters
    others = _other_opinions(corrected, held_out, ids, count) if is_blended else {}
    weights, bias = _weigh([log_p, *others.values()], classes[ids])
    if others:
        others = {k: v for (k, v), w in zip(others.items(), weights[1:], strict=True) if w > LEAST_SHARE * sum(weights)}
        weights, bias = _weigh([log_p, *others.values()], classes[ids])
    labels = {"logistic regression": corrected.labels, "boosted trees": train.labels}
    seed, seconds = pick.config.seed, budget.share(LEARNER_SHARE)
    learners = [learn(kind, vectors_of(train), labels[kind], count, seed, seconds) for kind in others]
    if any(learner.is_cut_short for learner in learners):
        budget.shortened.add("the other learners' examples")
    blend = state_of(dict(zip(learners, weights[1:], strict=True)), bias)
    return Final(pick, trained(pick.config, pick.longest, corrected), 1 / weights[0], blend, list(others))


def _other_opinions(corrected: Examples, held_out: CrossValidation, ids: Tensor, count: int) -> dict[Kind, Tensor]:
    """A regression on the corrected labels, and boosting on the given ones. Extra trees are too large to keep."""
    kind: Kind = "logistic regression"
    vectors, labels, folds = vectors_of(corrected), corrected.labels, held_out.folds
    parts = [folds == fold for fold in folds[ids].unique()]
    if not kinds_for(count) or any(len(labels[~part].unique()) < count for part in parts):
        return {}  # the blend needs learners that have seen every class
    linear = torch.cat([learn(kind, vectors[~part], labels[~part], count, 0).log_p(vectors[part]) for part in parts])
    return {kind: linear} | {name: log_p[ids] for name, log_p in held_out.learners.items() if name == "boosted trees"}


def _rehearse(
    rivals: Sequence[Pick], corrected: Examples, folds: Tensor, rehearsals: int, classes: Tensor
) -> tuple[Pick, Tensor, Tensor]:
    """The rival that learns most from the corrected labels, some examples that it had not seen, and its opinion."""

    def opinion(pick: Pick, fold: int) -> Tensor:
        return predict_part(pick.config, pick.longest, corrected, folds == fold)

    firsts = [opinion(pick, 0) for pick in rivals]
    accuracies = [classes[folds == 0].gather(1, log_p.argmax(dim=1, keepdim=True)).mean() for log_p in firsts]
    accuracies[0] += HEAD_START
    best = int(torch.stack(accuracies).argmax())
    log_p = torch.cat([firsts[best], *(opinion(rivals[best], fold) for fold in range(1, rehearsals))])
    return rivals[best], folds.argsort(stable=True)[: len(log_p)], log_p


def _weigh(opinions: list[Tensor], classes: Tensor) -> tuple[list[float], Tensor]:
    """The positive weights, and the bias, with which the opinions come nearest to those chances."""
    stacked, classes = torch.stack(opinions, dim=2)[every_nth(classes)], classes[every_nth(classes)]
    log_weights, bias = torch.full((len(opinions),), 1 / len(opinions)).log(), torch.zeros(classes.shape[1])

    def loss() -> Tensor:
        surprise = F.cross_entropy(stacked @ log_weights.exp() + bias, classes, reduction="sum")
        return (surprise + 2 * bias.square().sum() + (log_weights + 1).square().sum() / 4) / len(classes)

    minimize(loss, [log_weights, bias])
    return log_weights.exp().tolist(), bias
