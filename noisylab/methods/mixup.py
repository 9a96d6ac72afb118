"""Mixup (Zhang et al. 2018)."""

import torch.nn.functional as F
from torch import Tensor

from noisylab.data import Batch
from noisylab.methods.base import METHODS, SingleNetwork, sgd
from noisylab.methods.mixing import mixup
from noisylab.options import Range, option
from noisylab.tensor_math import one_hot


@METHODS.register("mixup")
class Mixup(SingleNetwork):
    """Cross-entropy on mixtures of two examples and of their labels (Zhang et al. 2018)."""

    class Options(SingleNetwork.Options):
        alpha: float = option(1.0, "Shares are Beta(alpha, alpha).", gt=0, search=Range(low=0.1, high=32, log=True))

    capturable, warmup = True, 0
    paper = sgd(0.1, 1e-4, "step", drop=0.5)

    def loss(self, batch: Batch) -> Tensor:
        x, targets = mixup(self.options.alpha, batch.x, one_hot(batch.y, self.task.classes))
        return F.cross_entropy(self(x), targets)
