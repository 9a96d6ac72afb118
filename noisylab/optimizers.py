"""Optimizers, and schedules of the learning rate. Options of their own have the keys `optimizer.*` and `schedule.*`."""

import math
from typing import ClassVar, Protocol

import torch
from torch import nn

from noisylab.options import Options
from noisylab.registry import Registry


class TrainSettings(Protocol):
    """The `train.*` options that they share."""

    lr: float
    momentum: float
    nesterov: bool
    weight_decay: float
    drop: float


class Optimizer(Options):
    version: ClassVar[int] = 1  # raise it when the mathematics changes: trials then get new keys

    def build(self, parameters: list[nn.Parameter], train: TrainSettings) -> torch.optim.Optimizer:
        """The schedule scales the rate of each of its groups."""
        raise NotImplementedError


class Schedule(Options):
    version: ClassVar[int] = 1

    def factor(self, progress: float, train: TrainSettings) -> float:
        """What multiplies the rate once this share of the epochs after the warm-up is over."""
        raise NotImplementedError


OPTIMIZERS: Registry[type[Optimizer]] = Registry("train.optimizer")
SCHEDULES: Registry[type[Schedule]] = Registry("train.schedule")


@OPTIMIZERS.register("adam")
class Adam(Optimizer):
    """Adam, with weight decay as an L2 penalty."""

    def build(self, parameters: list[nn.Parameter], train: TrainSettings) -> torch.optim.Optimizer:
        return torch.optim.Adam(parameters, train.lr, weight_decay=train.weight_decay, fused=True)


@OPTIMIZERS.register("adamw")
class AdamW(Optimizer):
    """Adam with decoupled weight decay (Loshchilov and Hutter 2019)."""

    def build(self, parameters: list[nn.Parameter], train: TrainSettings) -> torch.optim.Optimizer:
        return torch.optim.AdamW(parameters, train.lr, weight_decay=train.weight_decay, fused=True)


@OPTIMIZERS.register("sgd")
class SGD(Optimizer):
    """SGD with `train.momentum`, which `train.nesterov` makes Nesterov's."""

    def build(self, parameters: list[nn.Parameter], train: TrainSettings) -> torch.optim.Optimizer:
        # Fused SGD cannot take parameters that get their first gradient in a later phase.
        return torch.optim.SGD(
            parameters, train.lr, train.momentum, weight_decay=train.weight_decay, nesterov=train.nesterov, foreach=True
        )


@SCHEDULES.register("constant")
class Constant(Schedule):
    """The same rate throughout."""

    def factor(self, progress: float, train: TrainSettings) -> float:
        return 1


@SCHEDULES.register("cosine")
class Cosine(Schedule):
    """Half a cosine wave, down to zero."""

    def factor(self, progress: float, train: TrainSettings) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


@SCHEDULES.register("step")
class Step(Schedule):
    """A tenth from `train.drop`, and a hundredth from twice that."""

    def factor(self, progress: float, train: TrainSettings) -> float:
        return 0.1 ** min(2, int(progress / train.drop + 1e-9))


@SCHEDULES.register("linear")
class Linear(Schedule):
    """A straight line from `train.drop` down to zero."""

    def factor(self, progress: float, train: TrainSettings) -> float:
        return min(1, (1 - progress) / (1 - train.drop))
