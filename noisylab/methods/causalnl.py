"""CausalNL (Yao et al. 2021)."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from noisylab.data import Batch
from noisylab.methods.base import METHODS
from noisylab.methods.coteaching import CoTeaching
from noisylab.models.encoders import Conditioned, Decoder
from noisylab.options import Range, option
from noisylab.task import Task

LATENT = 25
WEIGHTS = Range(low=0.001, high=1, log=True)


def latent_penalty(mean: Tensor, log_variance: Tensor) -> Tensor:
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum()


class Generative(nn.Module):
    """A variational autoencoder in which the class causes the image, and both cause the observed label."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.encoder = Conditioned(task.backbone, task.shape, task.classes, 2 * LATENT, task.compute)
        self.decoder = Decoder(task.backbone, task.shape, LATENT + task.classes, task.compute)
        self.labeller = Conditioned(task.backbone, task.shape, task.classes, task.classes, task.compute)

    def forward(self, batch: Batch, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The losses of the image, of the observed label and of the latent code."""
        drawn = F.gumbel_softmax(logits)
        mean, log_variance = self.encoder(batch.x, drawn).chunk(2, dim=1)
        log_variance = log_variance.clamp(-10, 10)
        image = self.decoder(torch.cat([mean + (log_variance / 2).exp() * torch.randn_like(mean), drawn], dim=1))
        label = F.cross_entropy(self.labeller(image, drawn), batch.y)
        return F.mse_loss(image, batch.x), label, latent_penalty(mean, log_variance)


@METHODS.register("causalnl")
class CausalNL(CoTeaching):
    """CausalNL: co-teaching, with a generative model of the image and its label on each side (Yao et al. 2021)."""

    class Options(CoTeaching.Options):
        image: float = option(0.1, "Weight of the reconstruction.", ge=0, search=WEIGHTS)
        label: float = option(0.1, "Weight of the observed label's likelihood.", ge=0, search=WEIGHTS)
        latent: float = option(0.01, "Weight of the latent code's prior.", ge=0, search=WEIGHTS)

    paper, paper_many_classes = {}, {}  # constant Adam

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.branches = nn.ModuleList(Generative(task) for _ in self.nets)

    def loss(self, batch: Batch) -> Tensor:
        logits = [net(batch.x) for net in self.nets]
        total = self.exchange(*(F.cross_entropy(z, batch.y, reduction="none") for z in logits))
        for branch, z in zip(self.branches, logits, strict=True):
            image, label, latent = branch(batch, z)
            total = total + self.options.image * image + self.options.label * label + self.options.latent * latent
        return total
