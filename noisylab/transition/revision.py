"""A learned correction on top of an estimate."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.options import Range, option
from noisylab.task import OptimizerSpec, Task
from noisylab.transition.anchors import Anchors
from noisylab.transition.base import TRANSITIONS, normalize_rows


class Slack(nn.Module):
    """T + D, made a valid matrix again. D starts at 0."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.delta = nn.Parameter(torch.zeros(classes, classes))

    def forward(self, matrix: Tensor) -> Tensor:
        return normalize_rows((matrix + self.delta).abs())


def slack_rate() -> Any:
    return option(
        5e-7,
        "Adam's rate for the slack in a full-length run; shorter runs scale it up.",
        gt=0,
        search=Range(low=1e-7, high=1e-4, log=True),
    )


@TRANSITIONS.register("t-revision")
class TRevision(Anchors):
    """Anchors, revised by a slack in the second half of the run (Xia et al. 2019)."""

    class Options(Anchors.Options):
        slack_lr: float = slack_rate()

    warmup: ClassVar[int] = 20
    learns_from: float = 0.5

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.slack = Slack(task.classes)

    def forward(self, batch: Batch) -> Tensor:
        return self.slack(super().forward(batch))

    def optimizers(self) -> list[OptimizerSpec]:
        return [OptimizerSpec(self.slack.parameters(), "adam", self.task.scaled_rate(self.options.slack_lr))]
