"""The estimator interface, and the arithmetic on T that estimators and methods share."""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab import options
from noisylab.data import Batch
from noisylab.mistakes import mistake_in
from noisylab.models import Network
from noisylab.registry import Registry
from noisylab.task import Loop, OptimizerSpec, Task
from noisylab.tensor_math import one_hot

FLOOR = 1e-12


class Transition(nn.Module):
    """Gives T for a batch. All that it remembers must be a parameter or a buffer."""

    class Options(options.Options):
        def check(self, class_names: tuple[str, ...]) -> None:
            """Refuse options that do not fit the data set."""

    version: ClassVar[int] = 1  # raise it when the mathematics changes: trials then get new keys
    warmup: ClassVar[int] = 10  # epochs in a full-length run
    needs_warmup: ClassVar[bool] = True
    learns_from: float = 1.0  # share of the run after which `objective` trains T

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__()
        self.options, self.task = options, task

    def log(self, name: str, values: Tensor | float) -> None:
        """The epoch's mean of these values becomes a metric. A GPU does not wait for it."""
        self.task.logbook.add(name, values)

    def estimate(self, loop: Loop, net: Network) -> None:
        """Called once, with the warmed-up classifier."""

    def forward(self, batch: Batch) -> Tensor:
        """T with shape [1, C, C], or [B, C, C] if it depends on the example."""
        raise NotImplementedError

    def regularizer(self, batch: Batch, log_p: Tensor, matrix: Tensor) -> Tensor:
        """The estimator's own loss terms, beside the likelihood of the observed labels."""
        return log_p.new_zeros(())

    def objective(self, batch: Batch, log_p: Tensor, matrix: Tensor) -> Tensor:
        """What a learned T minimises. Only the regularizer can reach the classifier."""
        likelihood = log_observed(log_p.detach(), batch.y, matrix.clamp_min(FLOOR)).mean()
        return self.regularizer(batch, log_p, matrix) - likelihood

    def optimizers(self) -> list[OptimizerSpec]:
        return []


class FixedTransition(Transition):
    """One matrix, set once."""

    matrix: Tensor

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("matrix", torch.eye(task.classes))

    def estimate(self, loop: Loop, net: Network) -> None:
        matrix = torch.as_tensor(self.compute(loop, net))
        if matrix.shape[-2:] != self.matrix.shape:
            raise mistake_in(self.compute, f"T has the shape {list(matrix.shape)}, not {list(self.matrix.shape)}.")
        self.matrix.copy_(matrix)

    def compute(self, loop: Loop, net: Network) -> Tensor:
        """T with shape [C, C]."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        return self.matrix[None]


TRANSITIONS: Registry[type[Transition]] = Registry("transition.name")


def log_observed(log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
    """log (p @ T)[label] for each example, in log space because T may hold zeros."""
    count, classes = log_p.shape
    column = matrix.expand(count, -1, -1).gather(2, labels.view(-1, 1, 1).expand(-1, classes, 1)).squeeze(2)
    # A label that T rules out altogether must still have a finite loss.
    column = torch.maximum(column, FLOOR * one_hot(labels, classes))
    return torch.logsumexp(log_p + column.log(), dim=1)


def normalize_rows(counts: Tensor) -> Tensor:
    """Scale rows to sum to 1. An empty row becomes the identity's: no evidence, no noise."""
    empty = counts.sum(dim=-1, keepdim=True) == 0
    return F.normalize(counts + empty * torch.eye(counts.shape[-1], device=counts.device), p=1, dim=-1, eps=0)


def count_pairs(rows: Tensor, columns: Tensor, classes: int) -> Tensor:
    return torch.bincount(rows * classes + columns, minlength=classes**2).view(classes, classes).float()


def probabilities(loop: Loop, net: nn.Module, ids: Tensor | None = None) -> Tensor:
    return loop.infer(lambda batch: net(batch.x).softmax(dim=1), ids)


def row_error(estimate: Tensor, truth: Tensor) -> float:
    """The mean L1 distance between rows, from 0 to 2."""
    return (estimate - truth).abs().sum(dim=1).mean().item()
