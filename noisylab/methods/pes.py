"""Progressive early stopping, in its semi-supervised form (Bai et al. 2021)."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS, SingleNetwork, ids_of, sgd, shuffled
from noisylab.methods.dividemix import unlabelled_weight
from noisylab.methods.mixing import mean_prediction, mixmatch
from noisylab.options import option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot


@METHODS.register("pes")
class ProgressiveEarlyStopping(SingleNetwork):
    """PES(semi): the head is trained anew, then MixMatch on the labels that agree with it (Bai et al. 2021)."""

    class Options(SingleNetwork.Options):
        unlabelled: float = unlabelled_weight(5.0)
        head_epochs: int = option(5, "For the new head alone.", ge=1, le=100_000)

        @property
        def needs_warmup(self) -> bool:
            return True

    warmup = 20
    paper, paper_many_classes = sgd(0.02, 5e-4, "cosine"), {"method.unlabelled": 75, "warmup": 35}
    class_weights: Tensor

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("class_weights", torch.ones(task.classes))
        self.progress, self.unlabelled_ratio = 0.0, 1.0

    def prepare(self, loop: Loop) -> None:
        head, labels = self.net.head, self.task.labels
        loop.reinitialize(head, nn.Linear(head.in_features, head.out_features))

        def loss(batch: Batch) -> Tensor:
            with torch.no_grad():
                features = self.features(batch.x)
            return F.cross_entropy(head(features), batch.y)

        loop.fit(head, loss, torch.arange(len(labels), device=labels.device), self.options.head_epochs)

    def plan(self, loop: Loop) -> Sequence[Tensor]:
        agrees = loop.infer(lambda batch: self(batch.x).argmax(dim=1) == batch.y)
        labelled, unlabelled = ids_of(agrees), ids_of(~agrees)
        counts = self.task.labels[labelled].bincount(minlength=self.task.classes).float()
        self.class_weights.copy_(torch.where(counts > 0, (counts.mean() / counts).clamp_max(3), 0))
        self.progress = (loop.epoch + 0.5) / self.task.epochs
        self.unlabelled_ratio = min(1, len(unlabelled) / len(labelled))
        return [shuffled(labelled), shuffled(unlabelled, len(labelled))]

    def loss(self, labelled: Batch, unlabelled: Batch) -> Tensor:
        count = max(1, round(self.unlabelled_ratio * len(labelled.y)))
        known, unknown = [labelled.x, labelled.view()], [unlabelled.x[:count], unlabelled.view()[:count]]
        targets, guesses = one_hot(labelled.y, self.task.classes), mean_prediction([self.net], unknown)
        _, by_class, error = mixmatch(self.net, known, targets, unknown, guesses, 4 if self.progress < 0.5 else 0.75)
        return by_class @ self.class_weights + min(1, self.progress * 280 / 16) * self.options.unlabelled * error
