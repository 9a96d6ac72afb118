"""Joint optimisation of the network and its labels (Tanaka et al. 2018)."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, Phase, SingleNetwork, sgd
from noisylab.methods.recent import RecentPredictions
from noisylab.methods.terms import entropy, imbalance
from noisylab.options import Range, option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot

PAPER_EPOCHS = 200 + 120


@METHODS.register("joint")
class Joint(SingleNetwork):
    """Labels become the network's recent predictions; a fresh network then learns those (Tanaka et al. 2018)."""

    class Options(SingleNetwork.Options):
        alpha: float = option(1.2, "Weight of the uniform prior.", ge=0, search=Range(low=0.2, high=2))
        beta: float = option(0.8, "Weight of the entropy.", ge=0, search=Range(low=0, high=1))
        start: float = option(
            70 / PAPER_EPOCHS, "Share of the run before labels change.", ge=0, le=1, search=Range(low=0.03, high=0.5)
        )

    capturable, warmup = True, 0
    paper = sgd(0.08, 1e-4, "step", drop=1 / 3)
    targets: Tensor

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.recent = RecentPredictions(task, min(10, task.share(10 / PAPER_EPOCHS)))
        self.register_buffer("targets", one_hot(task.labels, task.classes))

    def steady_epochs(self) -> int:
        return int(self.task.epochs * 200 / PAPER_EPOCHS)

    def phases(self) -> list[Phase]:
        return [
            Phase("warm-up", self.task.warmup, self.warmup_loss),
            Phase("relabel", self.steady_epochs(), self.loss, review=self.review),
            Phase("retrain", self.task.epochs - self.steady_epochs(), self.retraining_loss, self.restart),
        ]

    def loss(self, batch: Batch) -> Tensor:
        log_p = self(batch.x).log_softmax(dim=1)
        self.recent.record(batch.ids, log_p)
        regularizers = self.options.alpha * imbalance(log_p) + self.options.beta * entropy(log_p)
        return F.cross_entropy(log_p, self.targets[batch.ids]) + regularizers

    def review(self, loop: Loop) -> None:
        p = self.recent.close_epoch()
        if loop.epoch >= self.task.share(self.options.start):
            self.targets.copy_(p)

    def restart(self, loop: Loop) -> None:
        loop.reinitialize(self.net, self.task.network())

    def retraining_loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self(batch.x), self.targets[batch.ids])
