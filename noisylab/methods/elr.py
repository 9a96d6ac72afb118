"""Early-learning regularisation, alone and with its authors' additions (Liu et al. 2020)."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS, Ensemble, SingleNetwork, sgd
from noisylab.methods.mixing import mixup
from noisylab.models.average import move_toward
from noisylab.options import Range, option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot

MANY_CLASSES = {"method.momentum": 0.9, "method.weight": 7}


def clamped(logits: Tensor) -> Tensor:
    return logits.softmax(dim=1).clamp(1e-4, 1 - 1e-4)  # or the regulariser has no floor


def regularizer(logits: Tensor, targets: Tensor) -> Tensor:
    return (1 - (targets * clamped(logits)).sum(dim=1)).log().mean()


class Targets(nn.Module):
    """A moving average of each example's predictions, which remembers what was learned early."""

    table: Tensor

    def __init__(self, task: Task, momentum: float) -> None:
        super().__init__()
        self.momentum = momentum
        self.register_buffer("table", torch.zeros(len(task.labels), task.classes))

    @torch.no_grad()
    def forward(self, ids: Tensor, logits: Tensor) -> Tensor:
        targets = F.normalize(clamped(logits), p=1, dim=1).lerp(self.table[ids], self.momentum)
        self.table.index_copy_(0, ids, targets)
        return targets


@METHODS.register("elr")
class EarlyLearning(SingleNetwork):
    """ELR: cross-entropy, plus a pull toward the network's own earlier predictions (Liu et al. 2020)."""

    class Options(SingleNetwork.Options):
        momentum: float = option(0.7, "Of the targets.", ge=0, lt=1, search=Range(low=0.5, high=0.99))
        weight: float = option(3.0, "Of the regulariser.", ge=0, search=Range(low=0.5, high=10, log=True))

    capturable, warmup = True, 0
    paper, paper_many_classes = sgd(0.02, 1e-3, "cosine"), MANY_CLASSES

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.targets = Targets(task, options.momentum)

    def loss(self, batch: Batch) -> Tensor:
        logits = self(batch.x)
        pull = regularizer(logits, self.targets(batch.ids, logits))
        return F.cross_entropy(logits, batch.y) + self.options.weight * pull


@METHODS.register("elr-plus")
class EarlyLearningPlus(Ensemble):
    """ELR+: two networks with mixup, each with targets from the other's averaged weights (Liu et al. 2020)."""

    class Options(EarlyLearning.Options):
        decay: float = option(0.997, "Of the averaged weights, in a run of the paper's length.", ge=0, lt=1)
        refine: bool = option(False, "Ramp the weight up, and multiply labels by the targets (CIFAR-100).")

    warmup = 0
    paper = sgd(0.02, 5e-4, "step", drop=0.75)
    paper_many_classes = MANY_CLASSES | {"method.refine": True, "train.drop": 0.8}

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.averages: Any = copy.deepcopy(self.nets).requires_grad_(False)
        self.targets = nn.ModuleList(Targets(task, options.momentum) for _ in self.nets)
        self.ramp = 0.0

    def plan(self, loop: Loop) -> Sequence[Tensor] | None:
        self.ramp = math.exp(-5 * (1 - min(2 * loop.epoch / self.task.epochs, 1)) ** 2)  # 40,000 of 78,200 steps
        return None

    def loss(self, batch: Batch) -> Tensor:
        decay = self.ramp * max(0, 1 - self.task.scaled_rate(1 - self.options.decay, power=1))
        move_toward(list(self.averages.parameters()), list(self.nets.parameters()), decay)
        total = batch.x.new_zeros(())
        for net, table, teacher in zip(self.nets, self.targets, reversed(self.averages), strict=True):
            # The teacher runs in training mode, because its batch-norm statistics are not averaged.
            targets, labels = table(batch.ids, teacher(batch.x)), one_hot(batch.y, self.task.classes)
            x, labels, targets = mixup(1, batch.x, labels, targets, own_leads=True)
            logits, weight = net(x), self.options.weight
            if self.options.refine:
                labels, weight = F.normalize(labels * targets, p=1, dim=1), weight * self.ramp
            total = total + F.cross_entropy(logits, labels) + weight * regularizer(logits, targets)
        return total
