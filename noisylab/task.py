"""What the training loop offers to methods and estimators. Clean labels are no part of it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol

import torch
from torch import Tensor, nn

from noisylab.data import Batch, TrueNoise
from noisylab.logbook import Logbook
from noisylab.models import Backbone, ComputeSpec, Network

PAPER_STEPS = 200 * 391  # the run that Bae et al.'s learning rates were chosen for


@dataclass
class RunLength:
    """A trial that has never looked at its length has trained just as a longer one would have."""

    epochs: int  # after the warm-up
    was_read: bool = False


@dataclass(frozen=True)
class Task:
    classes: int
    shape: tuple[int, ...]  # of one input
    labels: Tensor  # [N] observed labels, indexed by example id
    warmup: int
    length: RunLength
    batch_size: int
    backbone: Backbone
    compute: ComputeSpec  # of the networks; their outputs are always float32
    true_noise: TrueNoise | None = None  # see `Options.uses_true_noise`
    logbook: Logbook = field(default_factory=Logbook)

    @property
    def epochs(self) -> int:
        """After the warm-up."""
        self.length.was_read = True
        return self.length.epochs

    def network(self, outputs: int | None = None) -> Network:
        """A freshly initialised backbone with `outputs` logits (default: one per class)."""
        return self.backbone.build(self.shape, outputs or self.classes, self.compute)

    def share(self, fraction: float) -> int:
        """That fraction of the run in epochs, which is how schedules scale with the budget."""
        return round(fraction * self.epochs) if fraction else 0

    def scaled_rate(self, paper_rate: float, power: float = 0.5) -> float:
        """A rate for T or another slow quantity, raised in a short run so that it still has time to move."""
        steps = self.epochs * math.ceil(len(self.labels) / self.batch_size)
        return paper_rate * min(max(1, PAPER_STEPS / steps), 1000) ** power


@dataclass(frozen=True)
class OptimizerSpec:
    """Parameters that train apart from the `train.*` settings. The loop builds and steps the optimizer."""

    parameters: Iterable[nn.Parameter]
    kind: Literal["adam", "sgd"]
    lr: float
    momentum: float = 0.9

    def build(self) -> torch.optim.Optimizer:
        if self.kind == "adam":
            return torch.optim.Adam(self.parameters, self.lr, fused=True)
        return torch.optim.SGD(self.parameters, self.lr, self.momentum, foreach=True)


class Loop(Protocol):
    @property
    def epoch(self) -> int:
        """Epochs finished since the warm-up ended; negative within it."""

    def infer(self, read: Callable[[Batch], Tensor], ids: Tensor | None = None) -> Tensor:
        """`read` over the examples in order (default: all), unaugmented, in evaluation mode."""

    def fit(self, module: nn.Module, loss: Callable[[Batch], Tensor], ids: Tensor, epochs: int) -> None:
        """Train a helper module on the examples `ids` with the `train.*` optimizer."""

    def reinitialize(self, module: nn.Module, fresh: nn.Module) -> None:
        """Give a module the weights of a fresh one, in place, and make the optimizer forget it."""
