"""Confident learning (Northcutt, Jiang and Chuang 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop
from noisylab.tensor_math import one_hot
from noisylab.transition.base import TRANSITIONS, FixedTransition, count_pairs, normalize_rows, probabilities


@TRANSITIONS.register("confident")
class ConfidentLearning(FixedTransition):
    """T counted from confident out-of-fold predictions (Northcutt, Jiang and Chuang 2021)."""

    class Options(FixedTransition.Options):
        folds: int = option(5, "Each fold trains a fresh network for as long as the warm-up.", ge=2, le=20)

    def compute(self, loop: Loop, net: Network) -> Tensor:
        labels = self.task.labels
        folds = torch.randperm(len(labels), device=labels.device) % self.options.folds
        p = torch.empty(len(labels), self.task.classes, device=labels.device)
        for fold in folds.unique():
            p[folds == fold] = self.predict_held_out(loop, folds == fold)
        return confident_matrix(p, labels)

    def predict_held_out(self, loop: Loop, held_out: Tensor) -> Tensor:
        net = self.task.network().to(held_out.device)
        rest = (~held_out).nonzero().squeeze(1)
        loop.fit(net, lambda batch: F.cross_entropy(net(batch.x), batch.y), rest, self.task.warmup)
        return probabilities(loop, net.eval(), held_out.nonzero().squeeze(1))


def confident_matrix(p: Tensor, labels: Tensor) -> Tensor:
    observed = one_hot(labels, p.shape[1])
    sizes = observed.sum(dim=0)
    thresholds = torch.where(sizes > 0, (p * observed).sum(dim=0) / sizes, torch.inf)
    confident = p >= thresholds - 1e-6
    assigned = torch.where(confident.sum(dim=1) == 1, confident.int().argmax(dim=1), p.argmax(dim=1))
    counted = confident.any(dim=1)
    joint = count_pairs(assigned[counted], labels[counted], p.shape[1])
    joint.diagonal().clamp_(min=1)
    return normalize_rows(joint / joint.sum(dim=0) * sizes)
