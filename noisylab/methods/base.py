"""The method interface. A method states its phases and their losses; the one loop does the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab import options
from noisylab.data import Batch
from noisylab.models import Network
from noisylab.registry import Registry
from noisylab.task import Loop, OptimizerSpec, Task


@dataclass(frozen=True)
class Phase:
    name: str
    epochs: int
    loss: Callable[..., Tensor]  # takes one Batch per stream of ids
    prepare: Callable[[Loop], None] | None = None  # once, as soon as the phase before has ended
    # Before each epoch. It may return equally long streams of ids; the default is one shuffled pass.
    plan: Callable[[Loop], Sequence[Tensor] | None] | None = None
    review: Callable[[Loop], None] | None = None  # after each epoch, before its evaluation


class Method(nn.Module):
    """All that a method remembers must be a parameter or a buffer: that is what checkpoints hold."""

    class Options(options.Options):
        @property
        def needs_warmup(self) -> bool:
            return False

    version: ClassVar[int] = 1  # raise it when the mathematics changes: trials then get new keys
    warmup: ClassVar[int] = 10  # epochs in a full-length run
    # The settings of the method's own paper, where they differ from the defaults, and its changes for CIFAR-100.
    # The `train.*` ones among them apply under `recipe=own` only.
    paper: ClassVar[dict[str, Any]] = {}
    paper_many_classes: ClassVar[dict[str, Any]] = {}
    # Whether a GPU may replay the step as a graph: shapes never change, no value is read on the host,
    # and whatever changes between steps is a parameter or buffer, updated in place.
    capturable: ClassVar[bool] = False

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__()
        self.options, self.task = options, task

    def log(self, name: str, values: Tensor | float) -> None:
        """The epoch's mean of these values becomes a metric. A GPU does not wait for it."""
        self.task.logbook.add(name, values)

    @classmethod
    def warmup_group(cls, options: Any) -> object:
        """Trials with equal groups share one warm-up and the first `prepare` after it. None never shares."""
        return None

    def phases(self) -> list[Phase]:
        """Phases that add up to `task.warmup + task.epochs` epochs, the warm-up first."""
        return [
            Phase("warm-up", self.task.warmup, self.warmup_loss),
            Phase("train", self.task.length.epochs, self.loss, self.prepare, self.plan, self.review),
        ]

    def forward(self, x: Tensor) -> Tensor:
        """The logits that evaluation scores."""
        raise NotImplementedError

    def warmup_loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self(batch.x), batch.y)

    def prepare(self, loop: Loop) -> None:
        """Called once, after the warm-up."""

    def plan(self, loop: Loop) -> Sequence[Tensor] | None:
        """Called before each epoch after the warm-up. See `Phase.plan`."""
        return None

    def loss(self, *batches: Any, **_: Any) -> Tensor:
        """The loss of a step, from one `Batch` per stream."""
        raise NotImplementedError

    def adjust_gradients(self) -> None:
        """Called between each backward pass and its step."""

    def review(self, loop: Loop) -> None:
        """Called after each epoch after the warm-up."""

    def steady_epochs(self) -> int:
        """For how many epochs after the warm-up the learning rate waits before its schedule begins."""
        return 0

    def optimizers(self) -> list[OptimizerSpec]:
        """Parameters that the `train.*` optimizer should leave to one of their own."""
        return []

    # Read-outs for the diagnostics, called in evaluation mode.

    def features(self, x: Tensor) -> Tensor:
        """What the classifier's last layer sees."""
        return self(x)

    def transition_matrix(self, batch: Batch) -> Tensor | None:
        """The method's T, [1 or B, C, C], if it has one."""
        return None

    def separated(self, x: Tensor) -> Tensor | None:
        """The image that the classifier sees instead of x, if there is one."""
        return None


class SingleNetwork(Method):
    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.net = task.network()

    def forward(self, x: Tensor) -> Tensor:
        return self.net(x)

    def features(self, x: Tensor) -> Tensor:
        return self.net.features(x)


class TwoNetworks(Method):
    """The first network is the one reported."""

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.nets: Any = nn.ModuleList([task.network(), task.network()])

    @property
    def net(self) -> Network:
        return self.nets[0]

    def forward(self, x: Tensor) -> Tensor:
        return self.net(x)

    def features(self, x: Tensor) -> Tensor:
        return self.net.features(x)

    def losses(self, batch: Batch) -> list[Tensor]:
        return [F.cross_entropy(net(batch.x), batch.y, reduction="none") for net in self.nets]

    def warmup_loss(self, batch: Batch) -> Tensor:
        first, second = self.losses(batch)
        return first.mean() + second.mean()


class Ensemble(TwoNetworks):
    """Both networks predict, by the mean of their logits."""

    def forward(self, x: Tensor) -> Tensor:
        return (self.nets[0](x) + self.nets[1](x)) / 2


def sgd(lr: float, weight_decay: float, schedule: str, **others: Any) -> dict[str, Any]:
    """A paper's `train.*` settings."""
    settings = {"optimizer": "sgd", "lr": lr, "weight_decay": weight_decay, "schedule": schedule} | others
    return {f"train.{name}": value for name, value in settings.items()}


def shuffled(ids: Tensor, length: int | None = None) -> Tensor:
    """A stream of these ids. To reach `length`, it passes over them as often as it takes."""
    order = ids[torch.randperm(len(ids), device=ids.device)]
    return order if length is None else order[torch.arange(length, device=ids.device) % len(ids)]


def ids_of(chosen: Tensor) -> Tensor:
    """The ids that a mask chooses, or all of them if it chooses too few to train on."""
    return (chosen if chosen.sum() > 1 else torch.ones_like(chosen)).nonzero().squeeze(1)


METHODS: Registry[type[Method]] = Registry("method.name")
