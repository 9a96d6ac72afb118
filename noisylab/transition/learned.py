"""Estimators that learn T by gradient beside the classifier."""

import math
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.options import Range, option
from noisylab.task import OptimizerSpec, Task
from noisylab.tensor_math import one_hot
from noisylab.transition.base import FLOOR, TRANSITIONS, Transition, normalize_rows


class DominantDiagonal(nn.Module):
    """A matrix whose diagonal leads each row: ones on it, sigmoids off it, rows normalised."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        # The authors start at -2 for 10 classes and -4.5 for 100. This line joins the two.
        self.weights = nn.Parameter(torch.full((classes, classes), -2 - 2.5 * math.log10(classes / 10)))

    def forward(self) -> Tensor:
        same = torch.eye(len(self.weights), device=self.weights.device)
        return normalize_rows(same + (1 - same) * self.weights.sigmoid())


def rate_option(default: float) -> Any:
    description = "The rate for T in a run of 200 CIFAR epochs; shorter runs scale it up."
    return option(default, description, gt=0, search=Range(low=1e-4, high=1e-2, log=True))


class Learned(Transition):
    class Options(Transition.Options):
        lr: float = rate_option(1e-3)

    warmup: ClassVar[int] = 0
    needs_warmup: ClassVar[bool] = False
    learns_from: float = 0.0

    def optimizers(self) -> list[OptimizerSpec]:
        return [OptimizerSpec(self.parameters(), "adam", self.task.scaled_rate(self.options.lr))]


def regularizer_weight(default: float, of: str) -> Any:
    return option(default, f"Weight of {of}.", ge=0, search=Range(low=default / 10, high=default * 10, log=True))


@TRANSITIONS.register("tv")
class TotalVariation(Learned):
    """T by likelihood, with predictions pushed apart in total variation (Zhang, Niu and Sugiyama 2021)."""

    class Options(Learned.Options):
        weight: float = regularizer_weight(0.1, "the total variation term")

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        start = torch.full((task.classes, task.classes), 0.5 / (task.classes - 1)).fill_diagonal_(0.5)
        self.logits = nn.Parameter(start.log())

    def forward(self, batch: Batch) -> Tensor:
        return self.logits.softmax(dim=1)[None]

    def regularizer(self, batch: Batch, log_p: Tensor, matrix: Tensor) -> Tensor:
        first, second = log_p.exp()[torch.randint(len(log_p), (2, len(log_p)), device=log_p.device)]
        return -self.options.weight * 0.5 * (first - second).abs().sum(dim=1).mean()


@TRANSITIONS.register("volminnet")
class VolMinNet(Learned):
    """T by likelihood, with the volume of its simplex minimised (Li et al. 2021)."""

    class Options(Learned.Options):
        weight: float = regularizer_weight(1e-4, "log |det T|")

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.matrix = DominantDiagonal(task.classes)

    def forward(self, batch: Batch) -> Tensor:
        return self.matrix()[None]

    def regularizer(self, batch: Batch, log_p: Tensor, matrix: Tensor) -> Tensor:
        return self.options.weight * torch.linalg.slogdet(matrix[0]).logabsdet


@TRANSITIONS.register("cycle")
class Cycle(Learned):
    """T and a reverse matrix, with predictions kept consistent around the cycle (Cheng et al. 2022)."""

    class Options(Learned.Options):
        lr: float = rate_option(3e-3)  # over 200 epochs, as far as the authors' 0.01 over 60
        weight: float = regularizer_weight(0.3, "the cycle term")

    warmup: ClassVar[int] = 10

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.matrix, self.reverse = DominantDiagonal(task.classes), DominantDiagonal(task.classes)

    def forward(self, batch: Batch) -> Tensor:
        return self.matrix()[None]

    def regularizer(self, batch: Batch, log_p: Tensor, matrix: Tensor) -> Tensor:
        predicted, reverse = log_p.argmax(dim=1), self.reverse()
        backward = one_hot(batch.y, self.task.classes).softmax(dim=1) @ reverse
        around = log_p.exp() @ matrix[0].detach() @ reverse.detach()
        backward_loss, cycle_loss = (F.nll_loss(q.clamp_min(FLOOR).log(), predicted) for q in (backward, around))
        return backward_loss + self.options.weight * cycle_loss

    def optimizers(self) -> list[OptimizerSpec]:
        # Gradients on these weights are small, so SGD needs the whole distance of a full-length run.
        return [OptimizerSpec(self.parameters(), "sgd", self.task.scaled_rate(self.options.lr, power=1))]
