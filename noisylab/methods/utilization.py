"""The one class through which any estimator of T combines with any way of using it."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import Phase, SingleNetwork
from noisylab.task import Loop, OptimizerSpec, Task
from noisylab.transition import Transition
from noisylab.transition.base import log_observed


class Utilization(SingleNetwork):
    """A subclass supplies `risk`. T reaches it detached: a learned T trains on its own objective."""

    capturable = True
    regularized: ClassVar[bool] = False  # whether a learned estimator's regularizer shapes the classifier too

    def __init__(self, options: Any, task: Task, estimator: type[Transition], estimator_options: Any) -> None:
        super().__init__(options, task)
        self.transition = estimator(estimator_options, task)
        self._computed: tuple[Tensor, Tensor] | None = None  # inputs and logits, within `learning_loss`

    def forward(self, x: Tensor) -> Tensor:
        if self._computed and self._computed[0] is x and self.training and torch.is_grad_enabled():
            logits, self._computed = self._computed[1], None
            return logits
        return super().forward(x)

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        """The batch's loss, from log-probabilities [B, C], observed labels [B] and T [1 or B, C, C]."""
        raise NotImplementedError

    @classmethod
    def warmup_group(cls, options: Any) -> object:
        return "utilization"

    def phases(self) -> list[Phase]:
        epochs, learns_from = self.task.length.epochs, self.transition.learns_from
        fixed = epochs if learns_from == 1 else self.task.share(learns_from)
        return [
            Phase("warm-up", self.task.warmup, self.warmup_loss),
            Phase("fixed T", fixed, self.loss, self.prepare, self.plan, self.review),
            Phase("learned T", epochs - fixed, self.learning_loss, None, self.plan, self.review),
        ]

    def prepare(self, loop: Loop) -> None:
        self.transition.estimate(loop, self.net)

    def loss(self, batch: Batch) -> Tensor:
        return self.risk(self(batch.x).log_softmax(dim=1), batch.y, self.transition(batch).detach())

    def learning_loss(self, batch: Batch, *others: Batch) -> Tensor:
        """`loss`, which a subclass may have replaced, plus T's objective. Both use one forward pass."""
        logits = self(batch.x)
        log_p = logits.log_softmax(dim=1)
        objective = self.transition.objective(
            batch, log_p if self.regularized else log_p.detach(), self.transition(batch)
        )
        self._computed = batch.x, logits
        try:
            return self.loss(batch, *others) + objective
        finally:
            self._computed = None

    def optimizers(self) -> list[OptimizerSpec]:
        return self.transition.optimizers()

    def transition_matrix(self, batch: Batch) -> Tensor:
        return self.transition(batch)


def cross_entropies(log_p: Tensor, labels: Tensor) -> Tensor:
    return F.nll_loss(log_p, labels, reduction="none")


def log_weights(log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
    """The logarithm of the importance weight w = p[y] / (p @ T)[y], without gradient."""
    log_p = log_p.detach()
    return -cross_entropies(log_p, labels) - log_observed(log_p, labels, matrix)
