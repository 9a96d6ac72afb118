"""High-order consensus (Zhu, Song and Liu 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.errors import InputError
from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop
from noisylab.tensor_math import neighbours
from noisylab.transition.base import TRANSITIONS, FixedTransition

STEPS = (1500, 300)  # of the solver, for few classes and for many
QUICK_CLASSES, MAX_CLASSES = 101, 300  # its table has the cube of that many entries


@TRANSITIONS.register("hoc")
class Consensus(FixedTransition):
    """T from how often an example and its two nearest neighbours share labels (Zhu, Song and Liu 2021)."""

    class Options(FixedTransition.Options):
        rounds: int | None = option(
            None, "Samples; by default three per sample's worth of data, up to 50.", ge=1, le=1000
        )
        sample_size: int = option(15000, "Examples per sample.", ge=3, le=10**9)

        def check(self, class_names: tuple[str, ...]) -> None:
            if len(class_names) > MAX_CLASSES:
                raise InputError(f"The estimator hoc takes {MAX_CLASSES} classes at most. Use dualt or confident.")

    def compute(self, loop: Loop, net: Network) -> Tensor:
        features = F.normalize(loop.infer(lambda batch: net.features(batch.x)))
        classes, size = self.task.classes, self.options.sample_size
        counts = features.new_zeros(classes**3)
        # The paper always takes 50. Samples that mostly overlap find the same neighbours again.
        rounds = self.options.rounds or min(50, 3 * (len(features) // size))
        for _ in range(rounds if size < len(features) else 1):
            sample = torch.randperm(len(features), device=features.device)[:size]
            labels = self.task.labels[sample]
            first, second = labels[neighbours(features[sample], 2)].T
            counts += torch.bincount((labels * classes + first) * classes + second, minlength=classes**3)
        return solve((counts / counts.sum()).view(classes, classes, classes))


def solve(triples: Tensor) -> Tensor:
    """The T whose label frequencies of orders one to three come closest to the observed ones."""
    classes, device = len(triples), triples.device
    observed = [triples.sum((1, 2)), triples.sum(2), triples]
    logits = (5 * torch.eye(classes, device=device) - 1).requires_grad_()
    prior_logits = torch.zeros(classes, device=device, requires_grad=True)
    optimizer = torch.optim.Adam([logits, prior_logits], lr=0.1, fused=True)
    best, best_gap = logits.detach().softmax(dim=1), torch.tensor(torch.inf, device=device)
    for _ in range(STEPS[classes > 20]):
        matrix = logits.softmax(dim=1)
        joint = prior_logits.softmax(dim=0)[:, None] * matrix
        modelled = [joint.sum(0), joint.T @ matrix, torch.einsum("ia,ib,ic->abc", joint, matrix, matrix)]
        gap = torch.stack([(model - seen).norm() for model, seen in zip(modelled, observed, strict=True)]).sum()
        best, best_gap = (torch.where(gap < best_gap, matrix.detach(), best), torch.minimum(gap.detach(), best_gap))
        optimizer.zero_grad()
        gap.backward()
        optimizer.step()
    return best
