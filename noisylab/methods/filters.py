"""Filters that tell clean examples from mislabelled ones by their features."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, SingleNetwork, ids_of, shuffled
from noisylab.task import Loop, Task


def upper_posterior(scores: Tensor, **fitting: float) -> Tensor:
    """Each score's chance of belonging to the higher of two Gaussians. `fitting` goes to scikit-learn."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    if len(scores) < 4 or not scores.max() - scores.min() > 1e-6:  # nothing to tell apart
        return torch.ones_like(scores)
    points = scores.double().cpu().numpy()[:, None]
    mixture = GaussianMixture(2, init_params="k-means++", random_state=0, **fitting)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        posterior = mixture.fit(points).predict_proba(points)[:, mixture.means_.argmax()]
    return torch.from_numpy(posterior).to(scores)


def _per_class(labels: Tensor, keep: Callable[[Tensor], Tensor]) -> Tensor:
    kept = torch.zeros_like(labels, dtype=torch.bool)
    for label in labels.unique():
        kept[labels == label] = keep(labels == label)
    return kept


def fine(features: Tensor, labels: Tensor) -> Tensor:
    """Keep the examples that line up with their class's main direction."""

    def keep(members: Tensor) -> Tensor:
        direction = torch.linalg.svd(features[members], full_matrices=False).Vh[0]
        return upper_posterior((F.normalize(features[members]) @ direction).abs()) > 0.5

    return _per_class(labels, keep)


def mcd(features: Tensor, labels: Tensor, share: float = 0.5) -> Tensor:
    """Keep the share of each class that is nearest to a robust estimate of its mean."""

    def lowest(values: Tensor, share: float) -> Tensor:
        def keep(members: Tensor) -> Tensor:
            count = int(share * (int(members.sum()) - 1) + 1e-9) + 1  # versions of `quantile` round this differently
            return values[members] <= values[members].kthvalue(count).values

        return _per_class(labels, keep)

    def distances(trusted: Tensor) -> Tensor:
        members = F.one_hot(labels[trusted]).to(features)
        centred = features - (members.T @ features[trusted] / members.sum(dim=0)[:, None].clamp_min(1))[labels]
        covariance = centred[trusted].T @ centred[trusted] / trusted.sum()
        covariance.diagonal().add_(1e-3 * covariance.diagonal().mean() + 1e-9)  # it is often singular
        return (centred * torch.linalg.solve(covariance, centred.T).T).sum(dim=1)

    start = lowest(torch.rand(len(labels), device=labels.device), 0.7)
    return lowest(distances(lowest(distances(start), 0.7)), share)


class Filtered(SingleNetwork):
    """Sieve once after the warm-up, then train with cross-entropy on what is left."""

    capturable = True

    class Options(SingleNetwork.Options):
        @property
        def needs_warmup(self) -> bool:
            return True

    kept: Tensor

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__(options, task)
        self.register_buffer("kept", torch.ones(len(task.labels), dtype=torch.bool))

    def prepare(self, loop: Loop) -> None:
        self.kept.copy_(self.sieve(loop.infer(lambda batch: self.features(batch.x))))

    def sieve(self, features: Tensor) -> Tensor:
        """Which examples to keep."""
        raise NotImplementedError

    def plan(self, loop: Loop) -> Sequence[Tensor]:
        return [shuffled(ids_of(self.kept))]

    def loss(self, batch: Batch) -> Tensor:
        return self.warmup_loss(batch)


@METHODS.register("fine")
class Fine(Filtered):
    """FINE: train on the examples aligned with their class's top singular vector (Kim et al. 2021)."""

    def sieve(self, features: Tensor) -> Tensor:
        return fine(features, self.task.labels)


@METHODS.register("mcd")
class MinimumCovariance(Filtered):
    """MCD: train on the half of each class that is nearest in Mahalanobis distance (Lee et al. 2019)."""

    def sieve(self, features: Tensor) -> Tensor:
        return mcd(features, self.task.labels)
