"""Co-teaching (Han et al. 2018)."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS
from noisylab.methods.small_loss import SmallLoss
from noisylab.models import Network
from noisylab.task import Task


@METHODS.register("coteaching")
class CoTeaching(SmallLoss):
    """Two networks, each trained on the examples that the other finds easiest (Han et al. 2018)."""

    capturable = True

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

    def loss(self, batch: Batch) -> Tensor:
        return self.exchange(*self.losses(batch))

    def exchange(self, first: Tensor, second: Tensor) -> Tensor:
        return (self.select(second) * first).sum() + (self.select(first) * second).sum()
