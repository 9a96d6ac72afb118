"""DivideMix (Li, Socher and Hoi 2020)."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, Ensemble, ids_of, sgd, shuffled
from noisylab.methods.filters import upper_posterior
from noisylab.methods.mixing import mean_prediction, mixmatch
from noisylab.methods.terms import entropy, imbalance, sharpen
from noisylab.options import Range, option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot


def clean_probability(losses: Tensor) -> Tensor:
    scaled = (losses - losses.min()) / (losses.max() - losses.min()).clamp_min(1e-12)
    return upper_posterior(-scaled, reg_covar=5e-4, max_iter=10, tol=1e-2)


def unlabelled_weight(default: float) -> Any:
    return option(default, "Lambda, the weight of the unlabelled loss.", ge=0, search=Range(low=1, high=150, log=True))


class WarmedPair(Ensemble):
    """The warm-up of DivideMix, which ProMix shares."""

    class Options(Ensemble.Options):
        penalty: bool = option(False, "Penalise confidence in the warm-up, as the paper does for asymmetric noise.")

        @property
        def needs_warmup(self) -> bool:
            return True

    def warmup_loss(self, batch: Batch) -> Tensor:
        first, second = (net(batch.x).log_softmax(dim=1) for net in self.nets)
        penalty = entropy(first) + entropy(second) if self.options.penalty else 0
        return F.nll_loss(first + second, batch.y) - penalty

    def all_losses(self, loop: Loop) -> Tensor:
        """Each network's cross-entropy on each example, [2, N]."""
        return loop.infer(lambda batch: torch.stack(self.losses(batch), dim=1)).T


@METHODS.register("dividemix")
class DivideMix(WarmedPair):
    """DivideMix: each network splits the data by loss for the other, which runs MixMatch (Li, Socher and Hoi 2020)."""

    class Options(WarmedPair.Options):
        unlabelled: float = unlabelled_weight(25.0)
        threshold: float = option(0.5, "A likelier label is kept.", gt=0, lt=1, search=Range(low=0.3, high=0.9))

    paper = sgd(0.02, 5e-4, "step", drop=0.5, batch_size=64)
    paper_many_classes = {"method.unlabelled": 150, "warmup": 30}
    clean: Tensor  # [2, N]; row i is for network i, and comes from the other's losses

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("clean", torch.ones(2, len(task.labels)))
        self.ramp = 0.0

    def plan(self, loop: Loop) -> Sequence[Tensor]:
        self.ramp = min(1, (loop.epoch + 0.5) / (self.task.epochs * 16 / 290))
        self.clean.copy_(torch.stack([clean_probability(losses) for losses in self.all_losses(loop).flip(0)]))
        sets = [ids_of(side) for kept in self.clean > self.options.threshold for side in (kept, ~kept)]
        return [shuffled(ids, (len(sets[0]) + len(sets[2])) // 2) for ids in sets]

    def loss(self, first: Batch, first_unlabelled: Batch, second: Batch, second_unlabelled: Batch) -> Tensor:
        return self.loss_of(0, first, first_unlabelled) + self.loss_of(1, second, second_unlabelled)

    def loss_of(self, own: int, labelled: Batch, unlabelled: Batch) -> Tensor:
        net, other = self.nets[own], self.nets[1 - own]
        known, unknown = [labelled.x, labelled.view()], [unlabelled.x, unlabelled.view()]
        clean = self.clean[own, labelled.ids, None]
        targets = sharpen(mean_prediction([net], known).lerp(one_hot(labelled.y, self.task.classes), clean))
        guesses = mean_prediction([net, other.eval()], unknown)
        other.train()
        log_p, by_class, error = mixmatch(net, known, targets, unknown, guesses, alpha=4)
        return by_class.sum() + self.ramp * self.options.unlabelled * error + imbalance(log_p)
