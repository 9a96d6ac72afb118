"""The causal transition matrix (Li et al. 2025). docs/methods.md states how we read its equations."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS
from noisylab.methods.coteaching import CoTeaching
from noisylab.models.encoders import Conditioned, encoder
from noisylab.options import Range, option
from noisylab.task import Loop, Task
from noisylab.tensor_math import one_hot

READOUT_DRAWS = 64


class Branch(nn.Module):
    """What stands around one twin's classifier: the separation g1, the policy g2 and the transition model t."""

    def __init__(self, task: Task, policy: bool) -> None:
        super().__init__()
        self.separation = nn.Conv2d(task.shape[0], task.shape[0], 1)
        nn.init.dirac_(self.separation.weight)
        nn.init.zeros_(self.separation.get_parameter("bias"))
        self.transition = Conditioned(task.backbone, task.shape, task.classes, task.classes, task.compute)
        self.policy = encoder(task.backbone, task.shape, task.classes, task.compute) if policy else None


def weight_option(term: str, default: float = 0.1) -> Any:
    return option(default, f"Weight of {term}.", ge=0, search=Range(low=0.001, high=1, log=True))


def beta_option() -> Any:
    return option(0.2, "How far X2 shifts the logits.", ge=0, search=Range(low=0.01, high=1, log=True))


def policy_gradient(scores: Tensor, draws: Tensor, losses: Tensor, centred: bool = True) -> Tensor:
    """L_PG: makes a draw likelier under `scores` the better it explained the observed label."""
    reward = 1 / (1 + losses.detach())
    reward = reward - reward.mean() if centred else reward
    return (reward * F.cross_entropy(scores, draws.detach(), reduction="none")).mean()


@METHODS.register("causal")
class Causal(CoTeaching):
    """Co-teaching, with a learned model of how the image and its class cause the label (Li et al. 2025)."""

    class Options(CoTeaching.Options):
        beta: float = beta_option()
        alpha1: float = weight_option("the transition model's cross-entropy")
        alpha2: float = weight_option("the policy gradient")
        alpha3: float = weight_option("the term that decorrelates X1 from the observed label")
        policy: bool = option(True, "False is the paper's ablation: no policy model, X2 = 0.")
        exchange: Literal["cross", "minimum"] = option(
            "cross", "Co-teaching's cross-update, or Equation 1 as printed: the smaller of the two losses."
        )
        score: Literal["merged", "policy"] = option(
            "merged", "Score a draw under Y + beta X2 with the mean reward subtracted, or under X2 alone."
        )
        detach: bool = option(True, "Stop L_CE's gradient at Y, so that only co-teaching trains the classifier.")

        def identity(self) -> dict[str, Any]:
            return {name: value for name, value in super().identity().items() if value or name != "detach"}

    paper, paper_many_classes = {}, {}  # constant Adam, unlike co-teaching's own
    average: Tensor
    averaged: Tensor

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("average", torch.eye(task.classes))
        self.register_buffer("averaged", torch.zeros(()))
        self.branches: Any = nn.ModuleList([Branch(task, options.policy) for _ in self.nets])

    @classmethod
    def warmup_group(cls, options: Options) -> object:
        return "causal", options.policy, options.noise_rate

    def separated(self, x: Tensor) -> Tensor:
        return self.branches[0].separation(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.net(self.separated(x))

    def features(self, x: Tensor) -> Tensor:
        return self.net.features(self.separated(x))

    def loss(self, batch: Batch) -> Tensor:
        losses, total = [], batch.x.new_zeros(())
        for net, branch in zip(self.nets, self.branches, strict=True):
            x1 = branch.separation(batch.x)
            logits = net(x1)
            losses.append(F.cross_entropy(logits, batch.y, reduction="none"))
            fit, policy, decorrelation = self.terms(branch, batch, x1, logits)
            total = total + self.options.alpha1 * fit + self.options.alpha2 * policy
            total = total + self.options.alpha3 * decorrelation
        if self.options.exchange == "cross":
            return total + self.exchange(*losses)
        smaller = torch.minimum(*losses)
        return total + (self.select(smaller) * smaller).sum()

    def terms(self, branch: Branch, batch: Batch, x1: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """L_CE, L_PG and L_Reg of one twin."""
        x2 = branch.policy(batch.x) if branch.policy else torch.zeros_like(logits)
        merged = F.gumbel_softmax(
            (logits.detach() if self.options.detach else logits) + self.options.beta * x2.detach()
        )
        # Both uses of t run as one batch, so that its batch norm sees one distribution.
        noise = torch.randn(x1.shape, device=x1.device)  # `randn_like` is ten times slower on channels-last memory
        images, vectors = torch.cat([noise, x1]), torch.cat([merged, torch.randn_like(merged)])
        from_class, from_image = branch.transition(images, vectors).log_softmax(dim=1).chunk(2)
        fit = F.nll_loss(from_class, batch.y, reduction="none")
        centred = self.options.score == "merged"
        scores = logits.detach() + self.options.beta * x2 if centred else x2
        return fit.mean(), policy_gradient(scores, merged, fit, centred), -from_image.mean()

    def plan(self, loop: Loop) -> Sequence[Tensor] | None:
        if loop.epoch:
            self.eval()
            with torch.no_grad():
                self.average.copy_(self.class_matrix())
            self.averaged += 1
        return super().plan(loop)

    def class_matrix(self) -> Tensor:
        """What t makes of each class when the image is noise.

        At a constant learning rate t jitters from epoch to epoch, so this is a moving average over the last ones.
        """
        classes = torch.eye(self.task.classes, device=self.average.device)
        latest = self.observe(classes.repeat(max(1, 10 * READOUT_DRAWS // len(classes)), 1, 1)).mean(dim=0)
        return self.average.lerp(latest, 1 / (self.averaged + 1).clamp_max(max(1, self.task.share(0.2))))

    def transition_matrix(self, batch: Batch) -> Tensor:
        return self.class_matrix()[None]

    def example_matrices(self, x: Tensor, reference: Tensor) -> Tensor:
        """T(x), [B, C, C]. The inputs `reference` give each class's typical logits."""
        logits, policy = self(reference), self.branches[0].policy
        members = one_hot(logits.argmax(dim=1), self.task.classes).T
        sizes = members.sum(dim=1, keepdim=True)
        certain = 20 * torch.eye(self.task.classes, device=x.device)  # for a class that is never predicted
        typical = torch.where(sizes > 0, members @ logits / sizes, certain)
        x2 = policy(x) if policy else x.new_zeros(len(x), self.task.classes)
        shifted = (typical + self.options.beta * x2[:, None]).expand(READOUT_DRAWS, -1, -1, -1)
        return torch.stack([self.observe(F.gumbel_softmax(draw)) for draw in shifted]).mean(dim=0)

    def observe(self, vectors: Tensor) -> Tensor:
        """The distribution of the observed label for class vectors [..., C]."""
        flat = vectors.flatten(0, -2)
        images = torch.randn(len(flat), *self.task.shape, device=flat.device)
        return self.branches[0].transition(images, flat).softmax(dim=1).view_as(vectors)
