"""Plain cross-entropy."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, SingleNetwork
from noisylab.methods.variance import label_noise, sigma_option


@METHODS.register("ce")
class CrossEntropy(SingleNetwork):
    """Cross-entropy on the observed labels; with `sigma`, SNL (Chen et al. 2021)."""

    capturable = True

    class Options(SingleNetwork.Options):
        sigma: float = sigma_option()

    @classmethod
    def warmup_group(cls, options: Any) -> object:
        return "ce"

    def loss(self, batch: Batch) -> Tensor:
        log_p = self(batch.x).log_softmax(dim=1)
        return F.nll_loss(log_p, batch.y) + label_noise(log_p, self.options.sigma)
