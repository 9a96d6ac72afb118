"""Sparse over-parameterisation, with its authors' additions (Liu et al. 2022)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS, SingleNetwork, sgd
from noisylab.methods.terms import divergence, imbalance
from noisylab.options import Range, option
from noisylab.task import OptimizerSpec, Task
from noisylab.tensor_math import one_hot

FLOOR = 1e-4
PAPER_EPOCHS = 300
RATES = Range(low=0.1, high=100, log=True)


@METHODS.register("sop-plus")
class SparseNoise(SingleNetwork):
    """SOP+: each example has parameters that can absorb a wrong label (Liu et al. 2022)."""

    class Options(SingleNetwork.Options):
        u_lr: float = option(
            10.0, "The rate for u in a run of 300 epochs; shorter runs scale it up.", gt=0, search=RATES
        )
        v_lr: float = option(10.0, "The same for v.", gt=0, search=RATES)
        consistency: float = option(0.9, "Weight of agreement with the strong view.", ge=0)
        balance: float = option(0.1, "Weight of the uniform prior.", ge=0)

    warmup = 0
    paper, paper_many_classes = sgd(0.02, 1e-3, "cosine"), {"method.u_lr": 1}

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        # Sparse gradients, or every step would touch all N rows.
        self.u, self.v = (nn.Embedding(len(task.labels), width, sparse=True) for width in (1, task.classes))
        for table in (self.u, self.v):
            nn.init.normal_(table.weight, std=1e-8)

    def optimizers(self) -> list[OptimizerSpec]:
        # They start at 1e-8 and move once per epoch, so a short run needs the same distance in fewer steps.
        scale = max(1, PAPER_EPOCHS / self.task.epochs)
        rates = {self.u: self.options.u_lr, self.v: self.options.v_lr}
        return [OptimizerSpec(table.parameters(), "sgd", scale * lr, momentum=0) for table, lr in rates.items()]

    def loss(self, batch: Batch) -> Tensor:
        log_p, strong = self(torch.cat([batch.x, batch.strong()])).log_softmax(dim=1).chunk(2)
        log_q, residual = self.explain(batch, log_p)
        consistency = self.options.consistency * divergence(log_p.detach(), strong).mean()
        return F.nll_loss(log_q, batch.y) + residual + consistency + self.options.balance * imbalance(log_q)

    def explain(self, batch: Batch, log_p: Tensor) -> tuple[Tensor, Tensor]:
        """The prediction with each example's noise added, and what that noise leaves unexplained."""
        labels, predicted = (one_hot(y, self.task.classes) for y in (batch.y, log_p.argmax(dim=1)))
        up = self.u(batch.ids).square().clamp_max(1) * labels
        down = self.v(batch.ids).square().clamp_max(1) * (1 - labels)
        q = F.normalize((log_p.exp() + up - down.detach()).clamp_min(FLOOR), p=1, dim=1).clamp_min(FLOOR)
        return q.log(), (predicted + up - down - labels).square().sum(dim=1).mean()
