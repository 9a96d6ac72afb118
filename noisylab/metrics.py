"""Users' own metrics. They may see the clean labels, and they steer nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from noisylab.data import Examples
from noisylab.methods import Method
from noisylab.metric_names import check_own_name
from noisylab.registry import Registry


@dataclass(frozen=True)
class GroundTruth:
    train: Examples  # with the observed labels, in the order of the example ids
    clean: Tensor | None  # the training examples' right labels, if anyone knows them
    test: Examples  # empty without a test set


class Metric:
    """`train.metrics` names those that a trial measures after each epoch."""

    version: ClassVar[int] = 1

    def measure(self, method: Method, truth: GroundTruth) -> Tensor | float | None:
        """One number, or None if there is nothing to say. It must leave the method and the data as they are."""
        raise NotImplementedError


class Metrics(Registry[type[Metric]]):
    def register[Registered](self, name: str) -> Callable[[Registered], Registered]:
        check_own_name(name)
        return super().register(name)


METRICS = Metrics("train.metrics")
