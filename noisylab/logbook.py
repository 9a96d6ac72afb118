"""The numbers that a method logs. They add up on the device, and are read once an epoch."""

import math

import torch
from torch import Tensor

from noisylab.metric_names import check_own_name


class Logbook:
    def __init__(self) -> None:
        self.totals: dict[str, Tensor] = {}  # a sum and a count, updated in place so that a CUDA graph can

    def add(self, name: str, values: Tensor | float) -> None:
        values = torch.as_tensor(values).detach()
        if name not in self.totals:
            check_own_name(name)
            self.totals[name] = values.new_zeros(2, dtype=torch.float64)
        self.totals[name][0].add_(values.sum(dtype=torch.float64))
        self.totals[name][1].add_(values.numel())

    def take(self) -> dict[str, float]:
        """The means since the last call, where they are finite."""
        means = {name: (total[0] / total[1]).item() for name, total in self.totals.items()}
        for total in self.totals.values():
            total.zero_()
        return {name: mean for name, mean in means.items() if math.isfinite(mean)}
