"""Two ways to add variance to a risk, each shared by several methods."""

from typing import Any

import torch
from torch import Tensor

from noisylab.options import Range, option


def sigma_option() -> Any:
    return option(
        0.0,
        "Standard deviation of the noise added to the labels (SNL, Chen et al. 2021).",
        ge=0,
        search=Range(low=0.001, high=1, log=True),
        variant=True,
    )


def vrnl_option() -> Any:
    return option(
        0.0,
        "Weight of the reward for variance among the losses (VRNL, Lin et al. 2022).",
        ge=0,
        search=Range(low=1e-4, high=0.05, log=True),
        variant=True,
    )


def label_noise(log_p: Tensor, sigma: float) -> Tensor | float:
    """What Gaussian noise on the one-hot targets adds to the batch's loss."""
    return sigma * -(torch.randn_like(log_p) * log_p).sum(dim=1).mean() if sigma else 0.0


def risk(losses: Tensor, shares: Tensor | float, vrnl: float) -> Tensor:
    """The mean of the losses under shares that sum to 1, less `vrnl` times their variance."""
    mean = (shares * losses).sum()
    return mean - vrnl * (shares * (losses - mean).square()).sum() if vrnl else mean
