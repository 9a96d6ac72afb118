"""ProMix (Xiao et al. 2023)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS, sgd
from noisylab.methods.dividemix import WarmedPair
from noisylab.methods.mixing import fmix, mixup
from noisylab.methods.terms import sharpen
from noisylab.options import Range, option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot

RELIABLE, UNRELIABLE = 0, 1


@dataclass(frozen=True)
class Step:
    """One network's view of a batch."""

    own: int
    labels: Tensor
    reliable: Tensor  # [B] the set L; the rest is R
    targets: Tensor  # [B, C]
    weak: Tensor  # [B, D] features
    strong: Tensor
    mixtures: list[tuple[Tensor, Tensor]]  # features and targets within L: two for each head


@METHODS.register("promix")
class ProMix(WarmedPair):
    """ProMix: a growing reliable set, with debiased semi-supervised training on two heads (Xiao et al. 2023)."""

    class Options(WarmedPair.Options):
        share: float = option(0.5, "Rho, the share selected by loss.", gt=0, le=1, search=Range(low=0.2, high=0.8))
        confidence: float = option(
            0.99, "Tau: a surer label is selected too.", gt=0, le=1, search=Range(low=0.8, high=1)
        )
        debias: float = option(0.8, "How far class priors shift the logits.", ge=0, search=Range(low=0, high=1))

    paper = sgd(0.05, 5e-4, "cosine", batch_size=256)
    paper_many_classes = {"method.confidence": 0.95, "method.debias": 0.5, "warmup": 30}
    marked: Tensor
    priors: Tensor  # [network, L or R, C]

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.auxiliary = nn.ModuleList(nn.Linear(net.head.in_features, task.classes) for net in self.nets)
        self.register_buffer("marked", torch.zeros(2, len(task.labels), dtype=torch.bool))
        self.register_buffer("priors", torch.full((2, 2, task.classes), 1 / task.classes))
        self.paper_epoch = 0.0  # where the paper's 10 + 590 epochs would stand

    def plan(self, loop: Loop) -> Sequence[Tensor] | None:
        self.paper_epoch, labels = 10 + 590 * loop.epoch / self.task.epochs, self.task.labels
        losses, quota = self.all_losses(loop), math.ceil(self.options.share * len(labels) / self.task.classes)
        for members in ((labels == label).nonzero().squeeze(1) for label in labels.unique()):
            self.marked[:, members] = losses[:, members].argsort(stable=True).argsort() < quota
        return None

    def loss(self, batch: Batch) -> Tensor:
        weak, strong = [net.features(batch.x) for net in self.nets], batch.strong()
        with torch.no_grad():
            logits = torch.stack([net.head(features) for net, features in zip(self.nets, weak, strict=True)])
        steps = [self.step_of(own, batch, logits, weak[own], strong) for own in (0, 1)]
        total = self.loss_of(steps[0]) + self.loss_of(steps[1])
        for step, p in zip(steps, logits.softmax(dim=2), strict=True):
            for prior, members in zip(self.priors[step.own], (step.reliable, ~step.reliable), strict=True):
                if members.any():
                    prior.lerp_(p[members].mean(dim=0), self.task.scaled_rate(1e-4, power=1))
        return total

    def select(self, own: int, batch: Batch, logits: Tensor) -> tuple[Tensor, Tensor]:
        """The reliable set, and every example's target. `logits` are both networks', [2, B, C]."""
        p, tau = logits.softmax(dim=2), self.options.confidence
        reliable = self.marked[own, batch.ids] | (p[own].gather(1, batch.y[:, None]).squeeze(1) > tau)
        labels = batch.y
        if self.paper_epoch > 350:
            confidence, predicted = p.max(dim=2)
            agreed = ~reliable & (predicted[0] == predicted[1]) & (confidence > tau).all(dim=0)
            ranks = confidence.mean(dim=0).masked_fill(~agreed, 0).argsort(descending=True, stable=True).argsort()
            guessed = agreed & (ranks < int(0.9 * len(labels)) - reliable.sum())
            labels = torch.where(guessed, (logits[own] - self.bias(own, RELIABLE)).argmax(dim=1), labels)
            reliable = reliable | guessed
        guesses = sharpen((logits[own] - self.bias(own, UNRELIABLE)).softmax(dim=1))
        return reliable, torch.where(reliable[:, None], one_hot(labels, self.task.classes), guesses)

    def step_of(self, own: int, batch: Batch, logits: Tensor, weak: Tensor, strong: Tensor) -> Step:
        reliable, targets = self.select(own, batch, logits)
        chosen = batch.x[reliable], targets[reliable]
        mixed = [mixture for _ in range(2) for mixture in (mixup(4, *chosen, own_leads=True), fmix(*chosen))]
        inputs = [strong, *(x for x, _ in mixed)]
        strong, *features = self.nets[own].features(torch.cat(inputs)).split([len(x) for x in inputs])
        mixtures = [(part, mixture[1]) for part, mixture in zip(features, mixed, strict=True)]
        return Step(own, batch.y, reliable, targets, weak, strong, mixtures)

    def loss_of(self, step: Step) -> Tensor:
        main, auxiliary = self.nets[step.own].head, self.auxiliary[step.own]
        supervised = self.supervised(step, main, step.mixtures[:2]) + self.supervised(
            step, auxiliary, step.mixtures[2:]
        )
        return supervised + self.unsupervised(step, auxiliary(step.weak), auxiliary(step.strong))

    def supervised(self, step: Step, head: nn.Module, mixtures: list[tuple[Tensor, Tensor]]) -> Tensor:
        """S, on the reliable set."""
        views = [(features[step.reliable], step.targets[step.reliable]) for features in (step.weak, step.strong)]
        return self.ramped([(head(features), t) for features, t in (*views, *mixtures)], self.bias(step.own, RELIABLE))

    def unsupervised(self, step: Step, weak: Tensor, strong: Tensor) -> Tensor:
        """b Q, from the logits of both views."""
        views = [(logits[~step.reliable], step.targets[~step.reliable]) for logits in (weak, strong)]
        weight = 0.1 * self.paper_epoch / 100 if self.paper_epoch < 100 else 0
        return weight * self.ramped(views, self.bias(step.own, UNRELIABLE))

    def ramped(self, views: list[tuple[Tensor, Tensor]], bias: Tensor) -> Tensor:
        """The weak view's cross-entropy, and the others' as the ramp allows. An empty set gives 0."""
        weak, *others = (F.cross_entropy(z + bias, t, reduction="sum") / max(len(z), 1) for z, t in views)
        return weak + min(self.paper_epoch / 50, 1) * sum(others)

    def bias(self, own: int, which: int) -> Tensor:
        return self.options.debias * self.priors[own, which].clamp_min(1e-12).log()
