"""Importance weighting, from its mean (RW) through Dirichlet draws (DWS) to resampling (RENT)."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import torch
from pydantic import model_validator
from torch import Tensor
from torch.distributions import Gamma

from noisylab.data import Batch
from noisylab.methods.base import METHODS, shuffled
from noisylab.methods.utilization import Utilization, cross_entropies, log_weights
from noisylab.methods.variance import label_noise, risk, sigma_option, vrnl_option
from noisylab.options import Range, option
from noisylab.task import Loop


def budget_option() -> Any:
    return option(1.0, "M, the number of draws, per example.", gt=0, le=100, search=Range(low=0.125, high=1, log=True))


@METHODS.register("rw")
class Reweighting(Utilization):
    """Importance reweighting by w = p[y] / (p @ T)[y] (Liu and Tao 2016)."""

    class Options(Utilization.Options):
        sigma: float = sigma_option()

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        weighted = log_weights(log_p, labels, matrix).exp() * cross_entropies(log_p, labels)
        return weighted.mean() + label_noise(log_p, self.options.sigma)


@METHODS.register("dws")
class DirichletWeights(Utilization):
    """Weights drawn from a Dirichlet distribution around the normalised w (Bae et al. 2024)."""

    class Options(Utilization.Options):
        alpha: float = option(
            1.0,
            "Total concentration of a batch. Small is like RENT, large like RW.",
            gt=0,
            le=1e12,
            search=Range(low=0.1, high=1000, log=True),
        )
        budget: float = budget_option()
        draws: int | None = option(None, "M as a count per batch, instead of `budget`.", ge=1, le=100_000)
        sigma: float = sigma_option()
        vrnl: float = vrnl_option()

        @model_validator(mode="after")
        def _one_budget(self) -> Self:
            if self.draws and self.budget != 1:
                raise ValueError("method.draws and method.budget both set the number of draws. Give one of them.")
            return self

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        mu = log_weights(log_p, labels, matrix).softmax(dim=0)
        draws = self.options.draws or draw_count(self.options.budget, len(mu))
        shares = dirichlet_mean(self.options.alpha * mu, draws)
        weighted = risk(cross_entropies(log_p, labels), shares, self.options.vrnl)
        return weighted + label_noise(log_p, self.options.sigma)


@METHODS.register("rent")
class Resampling(Utilization):
    """RENT: examples resampled in proportion to w (Bae et al. 2024)."""

    class Options(Utilization.Options):
        budget: float = budget_option()
        sampling: Literal["batch", "global", "classwise"] = option(
            "batch", "Resample within each batch, from the whole set, or within each observed class."
        )
        vrnl: float = vrnl_option()

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        shares: Tensor | float = 1 / len(labels)  # `plan` has resampled already
        if self.options.sampling == "batch":
            mu = log_weights(log_p, labels, matrix).softmax(dim=0)
            shares = multinomial_shares(mu, draw_count(self.options.budget, len(mu)))
        return risk(cross_entropies(log_p, labels), shares, self.options.vrnl)

    def plan(self, loop: Loop) -> Sequence[Tensor] | None:
        if self.options.sampling == "batch":
            return None
        log_w, labels = loop.infer(self.log_weights), self.task.labels
        groups = labels if self.options.sampling == "classwise" else torch.zeros_like(labels)
        pools = [(groups == group).nonzero().squeeze(1) for group in groups.unique()]
        ids = torch.cat(
            [pool[resample(log_w[pool].softmax(0), draw_count(self.options.budget, len(pool)))] for pool in pools]
        )
        return [shuffled(ids)]

    def log_weights(self, batch: Batch) -> Tensor:
        return log_weights(self(batch.x).log_softmax(dim=1), batch.y, self.transition(batch))


@METHODS.register("threshold")
class Threshold(Utilization):
    """Examples with at least the mean w, resampled uniformly (Bae et al. 2024, Table 12)."""

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        kept = above_mean(log_weights(log_p, labels, matrix).softmax(dim=0))
        return (multinomial_shares(kept.float(), len(kept)) * cross_entropies(log_p, labels)).sum()


def above_mean(mu: Tensor) -> Tensor:
    return mu * len(mu) >= 1 - 1e-5  # equal weights must all pass, despite rounding


def draw_count(budget: float, examples: int) -> int:
    return max(1, round(budget * examples))


def resample(weights: Tensor, draws: int) -> Tensor:
    """Indices drawn in proportion to the weights. Unlike torch.multinomial, it never waits for the device."""
    edges = weights.double().cumsum(dim=0)
    points = torch.rand(draws, device=edges.device, dtype=edges.dtype) * edges[-1]
    return torch.searchsorted(edges, points, right=True).clamp_max(len(edges) - 1)


def multinomial_shares(weights: Tensor, draws: int) -> Tensor:
    return torch.zeros_like(weights).index_add(0, resample(weights, draws), weights.new_ones(draws)) / draws


def dirichlet_mean(concentration: Tensor, draws: int) -> Tensor:
    """The mean of `draws` Dirichlet vectors.

    At concentrations like 0.1 / 128 a gamma variate underflows, so draw its logarithm instead:
    Gamma(a) is distributed as Gamma(a + 1) * U ** (1 / a).
    """
    shape = concentration.nan_to_num().clamp_min(1e-30)
    boosted = Gamma(shape + 1, torch.ones_like(shape), validate_args=False).sample((draws,))
    uniform = 1 - torch.rand_like(boosted)  # exact and above 0; log1p would take ten times as long
    return boosted.log_().addcdiv_(uniform.log_(), shape).softmax(dim=1).mean(dim=0)
