"""The final model: a network trained on the corrected labels, blended with the learners that add to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Examples
from noisylab.fitting.blend import State, state_of
from noisylab.fitting.calibration import minimize
from noisylab.fitting.folds import CrossValidation, predict_part, vectors_of
from noisylab.fitting.learners import MOST_EXAMPLES, learn
from noisylab.fitting.noise_matrix import every_nth
from noisylab.fitting.search import Pick
from noisylab.methods import Method
from noisylab.training.loop import Trainer

REHEARSED = 2000  # examples, which are enough to set a few weights
LEAST_SHARE = 0.1  # of the weights, for a learner to be kept


@dataclass(frozen=True)
class Final:
    pick: Pick
    method: Method
    temperature: float  # of the network
    blend: State
    learners: list[str]


def train_final(rivals: Sequence[Pick], train: Examples, held_out: CrossValidation, classes: Tensor) -> Final:
    """`classes` are each example's chances [N, C]. Corrected labels are too easy, and alone would leave it too sure."""
    corrected = replace(train, labels=classes.argmax(dim=1))
    pick, ids, log_p = _rehearse(rivals, corrected, held_out.folds, classes)
    is_whole = len(train.labels[: MOST_EXAMPLES["logistic regression"]].unique()) == classes.shape[1]
    others = {k: v[ids] for k, v in held_out.learners.items() if k != "extra trees" and is_whole}  # too large to keep
    weights, bias = _weigh([log_p, *others.values()], classes[ids])
    if others:
        others = {k: v for (k, v), w in zip(others.items(), weights[1:], strict=True) if w > LEAST_SHARE * sum(weights)}
        weights, bias = _weigh([log_p, *others.values()], classes[ids])
    if held_out.posterior.by_clusters:  # they confirm themselves, so calibration gets an equal say in the confidence
        logits = torch.stack([log_p, *others.values()], dim=2) @ torch.tensor(weights) + bias
        scale = _scale(logits, (classes[ids] + held_out.posterior.cautious[ids]) / 2)
        weights, bias = [scale * weight for weight in weights], scale * bias
    learners = [learn(kind, vectors_of(train), train.labels, classes.shape[1], pick.config.seed) for kind in others]
    blend = state_of(dict(zip(learners, weights[1:], strict=True)), bias)
    return Final(pick, Trainer(pick.config, corrected).run(pick.longest), 1 / weights[0], blend, list(others))


def _rehearse(
    rivals: Sequence[Pick], corrected: Examples, folds: Tensor, classes: Tensor
) -> tuple[Pick, Tensor, Tensor]:
    """The rival that learns most from the corrected labels, some examples that it had not seen, and its opinion."""

    def opinion(pick: Pick, fold: int) -> Tensor:
        return predict_part(pick.config, pick.longest, corrected, folds == fold)

    firsts = [opinion(pick, 0) for pick in rivals]
    accuracies = [classes[folds == 0].gather(1, log_p.argmax(dim=1, keepdim=True)).mean() for log_p in firsts]
    best = int(torch.stack(accuracies).argmax())
    parts = [firsts[best]]
    while len(parts) <= folds.max() and sum(map(len, parts)) < REHEARSED:
        parts.append(opinion(rivals[best], len(parts)))
    return rivals[best], folds.argsort(stable=True)[: sum(map(len, parts))], torch.cat(parts)


def _weigh(opinions: list[Tensor], classes: Tensor) -> tuple[list[float], Tensor]:
    """The positive weights, and the bias, with which the opinions come nearest to those chances."""
    stacked, classes = torch.stack(opinions, dim=2)[every_nth(classes)], classes[every_nth(classes)]
    log_weights, bias = torch.full((len(opinions),), 1 / len(opinions)).log(), torch.zeros(classes.shape[1])

    def loss() -> Tensor:
        surprise = F.cross_entropy(stacked @ log_weights.exp() + bias, classes, reduction="sum")
        return (surprise + 2 * bias.square().sum() + (log_weights + 1).square().sum() / 4) / len(classes)

    minimize(loss, [log_weights, bias])
    return log_weights.exp().tolist(), bias


def _scale(logits: Tensor, classes: Tensor) -> float:
    log_scale = torch.zeros(1)
    minimize(lambda: F.cross_entropy(logits * log_scale.exp(), classes), [log_scale])
    return log_scale.exp().item()
