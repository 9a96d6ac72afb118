"""What a fit's model adds to its network's logits: other learners, as tensors that run without scikit-learn."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from noisylab.fitting.learners import Learner

State = dict[str, Tensor]


class Blend(nn.Module):
    """From standardised vectors [B, D] to a sum of a bias, a linear map and trees, as far as the state has them."""

    bias: Tensor  # [C]
    weight: Tensor  # [C, D]
    # The nodes of all trees are in one list. A leaf leads to itself.
    roots: Tensor  # [rounds, C], or [rounds, 1] for the second of two classes
    feature: Tensor
    threshold: Tensor
    left: Tensor
    right: Tensor
    value: Tensor

    def __init__(self, state: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.parts, self.depth = set(state), int(state.get("depth", 0))
        for name, tensor in state.items():
            if name != "depth":
                self.register_buffer(name, tensor)

    def forward(self, x: Tensor) -> Tensor:
        logits = x @ self.weight.T + self.bias if "weight" in self.parts else self.bias
        if "roots" not in self.parts:
            return logits
        nodes = self.roots.flatten().expand(x.shape[0], -1)
        for _ in range(self.depth):
            goes_left = x.gather(1, self.feature[nodes]) <= self.threshold[nodes]
            nodes = torch.where(goes_left, self.left[nodes], self.right[nodes])
        scores = self.value[nodes].unflatten(1, self.roots.shape).sum(dim=1)
        return logits + nn.functional.pad(scores, (len(self.bias) - self.roots.shape[1], 0))


def state_of(learners: Mapping[Learner, float], bias: Tensor) -> State:
    """Of the weighted sum of the learners' logits, and a bias. Each learner has seen every class."""
    state: State = {}
    for learner, weight in learners.items():
        estimator = learner.estimator
        if learner.kind == "boosted trees":
            state, start = (
                state | _trees(estimator._predictors, learner.features, weight),
                estimator._baseline_prediction,
            )
        else:
            state["weight"], start = _padded(weight * estimator.coef_.T, len(bias)).T.contiguous(), estimator.intercept_
        bias = bias + _padded(weight * start.ravel(), len(bias))
    return state | {"bias": bias}


def _trees(rounds: list[list[Any]], features: np.ndarray, weight: float) -> State:
    trees = [tree.nodes for trees in rounds for tree in trees]
    sizes, nodes = np.array([len(tree) for tree in trees]), np.concatenate(trees)
    roots, own = sizes.cumsum() - sizes, np.arange(len(nodes))
    places = {side: np.where(nodes["is_leaf"], own, nodes[side] + roots.repeat(sizes)) for side in ("left", "right")}
    places |= {"roots": roots.reshape(len(rounds), -1), "feature": features[nodes["feature_idx"]]}
    # A threshold may equal a value that many examples have, and rounding must not send those the other way.
    thresholds = nodes["num_threshold"] + 1e-6 * (1 + np.abs(nodes["num_threshold"]))
    state = {name: torch.tensor(array).long() for name, array in places.items()}
    state |= {"threshold": torch.tensor(thresholds).float(), "value": torch.tensor(weight * nodes["value"]).float()}
    return state | {"depth": torch.tensor(int(nodes["depth"].max()))}


def _padded(scores: np.ndarray, classes: int) -> Tensor:
    """Of two classes, scikit-learn scores only the second."""
    return nn.functional.pad(torch.tensor(scores).float(), (classes - scores.shape[-1], 0))
