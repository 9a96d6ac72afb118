"""Early stopping on held-out noisy labels (as in Bae et al. 2022)."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, Method, Phase, shuffled
from noisylab.options import Range, option
from noisylab.task import Loop, Task


@METHODS.register("early-stop")
class EarlyStop(Method):
    """Cross-entropy, and the weights of the epoch that did best on held-out noisy labels."""

    class Options(Method.Options):
        # Its own, so that it also runs under a protocol with no validation split, and does not bias one.
        held_out: float = option(0.1, "Share of the training set that picks the epoch.", gt=0, le=0.5)
        patience: int = option(
            5, "Stop after this many epochs without a gain.", ge=1, le=100_000, search=Range(low=1, high=20)
        )

    capturable, warmup = True, 0
    best: Tensor
    waited: Tensor

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.learner = task.network()
        self.net = copy.deepcopy(self.learner).requires_grad_(False)
        self.register_buffer("best", torch.tensor(-1.0))
        self.register_buffer("waited", torch.tensor(0))

    def forward(self, x: Tensor) -> Tensor:
        return self.net(x)

    def phases(self) -> list[Phase]:
        lengths = {"warm-up": self.task.warmup, "train": self.task.epochs}
        return [Phase(name, epochs, self.loss, None, self.plan, self.review) for name, epochs in lengths.items()]

    def split(self) -> Sequence[Tensor]:
        """Held-out and training ids. The examples are in random order already."""
        ids = torch.arange(len(self.task.labels), device=self.best.device)
        return ids.tensor_split([math.ceil(self.options.held_out * len(ids))])

    def plan(self, loop: Loop) -> Sequence[Tensor]:
        return [shuffled(self.split()[1])[: None if self.waited < self.options.patience else 0]]

    def loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self.learner(batch.x), batch.y)

    def review(self, loop: Loop) -> None:
        hits = loop.infer(lambda batch: self.learner(batch.x).argmax(dim=1) == batch.y, self.split()[0])
        self.waited += 1
        if (accuracy := hits.float().mean()) > self.best:
            self.net.load_state_dict(self.learner.state_dict())
            self.best.copy_(accuracy)
            self.waited.zero_()
