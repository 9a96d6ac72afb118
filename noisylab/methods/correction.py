"""Loss correction (Patrini et al. 2017)."""

from typing import ClassVar

import torch
from torch import Tensor

from noisylab.methods.base import METHODS
from noisylab.methods.utilization import Utilization
from noisylab.methods.variance import risk, vrnl_option
from noisylab.tensor_math import one_hot
from noisylab.transition.base import log_observed

RIDGE = 1e-7  # far below any usable singular value squared, and above float32's rounding of T


@METHODS.register("fl")
class Forward(Utilization):
    """Forward correction: the likelihood of the observed label under p @ T (Patrini et al. 2017)."""

    class Options(Utilization.Options):
        vrnl: float = vrnl_option()

    regularized: ClassVar[bool] = True

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        return risk(-log_observed(log_p, labels, matrix), 1 / len(labels), self.options.vrnl)


@METHODS.register("backward")
class Backward(Utilization):
    """Backward correction: the losses of all classes, mixed by the inverse of T (Patrini et al. 2017)."""

    def risk(self, log_p: Tensor, labels: Tensor, matrix: Tensor) -> Tensor:
        targets = one_hot(labels, log_p.shape[1])[:, None] @ pseudo_inverse(matrix)
        return -(targets.squeeze(1) * log_p).sum(dim=1).mean()


def pseudo_inverse(matrix: Tensor) -> Tensor:
    """The inverse, finite for a singular T too. Unlike an SVD, a ridge never waits for the device."""
    matrix = matrix.double()
    ridge = RIDGE * torch.eye(matrix.shape[-1], device=matrix.device, dtype=matrix.dtype)
    return torch.linalg.solve_ex(matrix.mT @ matrix + ridge, matrix.mT).result.float()
