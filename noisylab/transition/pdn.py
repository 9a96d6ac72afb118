"""Part-dependent noise (Xia et al. 2020)."""

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop, Task
from noisylab.transition.base import FLOOR, TRANSITIONS, Transition, normalize_rows


@TRANSITIONS.register("pdn")
class PartDependent(Transition):
    """T(x) mixes one matrix per part of the image, by the parts that x is made of (Xia et al. 2020)."""

    class Options(Transition.Options):
        parts: int = option(20, "Number of parts.", ge=1, le=200)

    warmup: ClassVar[int] = 5
    shares: Tensor  # [N, parts]
    parts: Tensor  # [parts, C, C]

    def __init__(self, options: Options, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("shares", torch.full((len(task.labels), options.parts), 1 / options.parts))
        self.register_buffer("parts", torch.eye(task.classes).repeat(options.parts, 1, 1))

    def estimate(self, loop: Loop, net: Network) -> None:
        features = loop.infer(lambda batch: net.features(batch.x))
        with torch.no_grad():
            p = net.head(features).softmax(dim=1)
        self.shares.copy_(factorize(features.clamp_min(0), len(self.parts)))
        places = (torch.linspace(0.97, 0.99, len(self.parts)) * (len(p) - 1)).long()
        anchors = p.argsort(dim=0)[places].T  # [C, anchors per class]
        self.parts.copy_(fit_parts(self.shares[anchors], p[anchors]))

    def forward(self, batch: Batch) -> Tensor:
        return torch.einsum("bm,mij->bij", self.shares[batch.ids], self.parts)


def factorize(features: Tensor, parts: int) -> Tensor:
    """Each example's share of each part, by the multiplicative updates of non-negative factorisation."""
    shares = torch.rand(len(features), parts, device=features.device)
    basis = torch.rand(parts, features.shape[1], device=features.device)
    for _ in range(20):
        basis *= (shares.T @ features) / (shares.T @ shares @ basis + FLOOR)
        shares *= (features @ basis.T) / (shares @ (basis @ basis.T) + FLOOR)
    return F.normalize(shares + FLOOR, p=1, dim=1, eps=0)


def fit_parts(shares: Tensor, targets: Tensor) -> Tensor:
    """Parts whose mixtures match the anchors' predictions. Both arguments are [class, anchor, ...]."""
    raw = targets.mean(dim=1).repeat(shares.shape[2], 1, 1).requires_grad_()
    optimizer = torch.optim.Adam([raw], lr=1e-3)
    for _ in range(1500):
        errors = (torch.einsum("iam,mij->iaj", shares, normalize_rows(raw.abs())) - targets).square().sum((1, 2))
        if errors.max() < 0.02:
            break
        optimizer.zero_grad()
        errors.sum().backward()
        optimizer.step()
    return normalize_rows(raw.detach().abs())
