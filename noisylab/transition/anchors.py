"""Estimators that read T off the examples that the warmed-up network is surest about."""

from typing import ClassVar, Literal

import torch
from torch import Tensor

from noisylab.models import Network
from noisylab.options import option
from noisylab.task import Loop
from noisylab.transition.base import TRANSITIONS, FixedTransition, count_pairs, normalize_rows, probabilities


def anchor_matrix(p: Tensor, labels: Tensor | None, quantile: float = 0.97) -> Tensor:
    """Row i is the prediction for class i's anchor. Given labels, only examples labelled i compete for it."""
    matrix = torch.eye(p.shape[1], device=p.device)
    for label in range(p.shape[1]):
        rivals = p if labels is None else p[labels == label]
        if len(rivals):
            rank = max(1, int((1 - quantile) * len(rivals) + 1e-6))
            matrix[label] = rivals[rivals[:, label].topk(rank).indices[-1]]
    return matrix


def dual_matrix(anchors: Tensor, p: Tensor, labels: Tensor) -> Tensor:
    return anchors @ normalize_rows(count_pairs(p.argmax(dim=1), labels, p.shape[1]))


@TRANSITIONS.register("anchors")
class Anchors(FixedTransition):
    """Anchor points, the papers' "Forward" estimator (Patrini et al. 2017)."""

    class Options(FixedTransition.Options):
        quantile: float = option(0.97, "The anchor's place among its rivals; 1 takes the surest.", gt=0, le=1)
        rivals: Literal["labelled", "all"] = option(
            "labelled", "Who competes: examples with that label (Bae et al.), or all (Patrini et al.)."
        )

    def compute(self, loop: Loop, net: Network) -> Tensor:
        return self.from_predictions(probabilities(loop, net))

    def from_predictions(self, p: Tensor) -> Tensor:
        labels = self.task.labels if self.options.rivals == "labelled" else None
        return anchor_matrix(p, labels, self.options.quantile)


@TRANSITIONS.register("dualt")
class DualT(Anchors):
    """Anchors, times the confusion between predictions and labels (Yao et al. 2020)."""

    warmup: ClassVar[int] = 20

    def from_predictions(self, p: Tensor) -> Tensor:
        return dual_matrix(super().from_predictions(p), p, self.task.labels)
