"""The Bayes-label transition matrix (Yang et al. 2022)."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop, OptimizerSpec, Task
from noisylab.transition.base import TRANSITIONS, Transition, count_pairs, normalize_rows, probabilities
from noisylab.transition.revision import Slack, slack_rate


@TRANSITIONS.register("bltm")
class BayesLabel(Transition):
    """A network maps x to T(x), trained on the examples that the classifier is sure of (Yang et al. 2022)."""

    class Options(Transition.Options):
        threshold: float = option(0.5, "Confidence above which a prediction counts as the clean label.", ge=0, lt=1)
        revise: bool = option(False, "BLTM-V: learn a slack in the second half of the run.")
        slack_lr: float = slack_rate()

    warmup: ClassVar[int] = 20

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.net, self.slack = task.network(task.classes**2), Slack(task.classes)
        self.learns_from = 0.5 if options.revise else 1.0

    def estimate(self, loop: Loop, net: Network) -> None:
        confidence, predicted = probabilities(loop, net).max(dim=1)
        kept = self.distill(confidence, predicted)
        # Start from the class-level counts, so that rows which training never reaches stay sensible.
        counts = normalize_rows(count_pairs(predicted[kept], self.task.labels[kept], self.task.classes))
        self.net.body.load_state_dict(net.body.state_dict())
        self.net.head.weight.data.zero_()
        self.net.head.bias.data.copy_((counts + 0.01 / self.task.classes).log().flatten())
        loop.fit(self.net, lambda batch: self.row_loss(batch, predicted[batch.ids]), kept, self.task.warmup)

    def distill(self, confidence: Tensor, predicted: Tensor) -> Tensor:
        """The confident examples. Under heavy noise there are none, so each class keeps its surest tenth."""
        kept = confidence > self.options.threshold
        for label in predicted.unique():
            members = predicted == label
            kept |= members & (confidence >= confidence[members].quantile(0.9))
        return kept.nonzero().squeeze(1)

    def row_loss(self, batch: Batch, rows: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(batch)[torch.arange(len(rows)), rows], batch.y)

    def logits(self, batch: Batch) -> Tensor:
        return self.net(batch.x).unflatten(1, (self.task.classes, self.task.classes))

    def forward(self, batch: Batch) -> Tensor:
        self.net.eval()
        with torch.no_grad():
            matrix = self.logits(batch).softmax(dim=2)
        return self.slack(matrix) if self.options.revise else matrix

    def optimizers(self) -> list[OptimizerSpec]:
        return [OptimizerSpec(self.slack.parameters(), "adam", self.task.scaled_rate(self.options.slack_lr))]
