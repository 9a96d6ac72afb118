"""Second opinions on vectors, beside the network's: a logistic regression, boosted trees and extra trees."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch import Tensor

Kind = Literal["logistic regression", "boosted trees", "extra trees"]
MOST_EXAMPLES: dict[Kind, int] = {"logistic regression": 50_000, "boosted trees": 200_000, "extra trees": 20_000}
FIRST_SAMPLE = 2000  # examples that show how many there is time for
MAX_CLASSES = 100  # trees take time and memory for each class
TREE_FEATURES = 100
ONE_THREAD = 2_000_000  # values, below which threads mostly wait for each other


@dataclass(frozen=True, eq=False)
class Learner:
    kind: Kind
    estimator: Any
    features: np.ndarray  # the places of those that it reads
    classes: int
    is_cut_short: bool  # whether there was no time for all the examples that it takes

    def log_p(self, vectors: Tensor) -> Tensor:
        p = np.zeros((len(vectors), self.classes), np.float32)
        with _threads_for(vectors):
            p[:, self.estimator.classes_] = self.estimator.predict_proba(vectors.numpy()[:, self.features])
        # A tree's 0 means only that it has seen no such example.
        return torch.from_numpy(p).add_(0.01 / self.classes if self.kind == "extra trees" else 1e-9).log()


def kinds_for(classes: int) -> list[Kind]:
    return list(MOST_EXAMPLES) if classes <= MAX_CLASSES else []


def learn(kind: Kind, vectors: Tensor, labels: Tensor, classes: int, seed: int, seconds: float = math.inf) -> Learner:
    """From as many examples as there is time for."""
    most, deadline = min(len(labels), MOST_EXAMPLES[kind]), time.monotonic() + seconds
    size = most if math.isinf(seconds) else min(most, FIRST_SAMPLE)
    while True:
        start = time.monotonic()
        estimator, features = _fitted(kind, vectors, labels, size, seed)
        growth = (deadline - time.monotonic()) / (time.monotonic() - start)
        if size == most or growth < 1.5:
            return Learner(kind, estimator, features, classes, is_cut_short=size < most)
        size = min(most, int(size * growth))


def _fitted(kind: Kind, vectors: Tensor, labels: Tensor, size: int, seed: int) -> tuple[Any, np.ndarray]:
    """The examples are in random order, so the first ones are a fair sample. It lacks no class."""
    sample = np.union1d(np.arange(size), np.unique(labels.numpy(), return_index=True)[1])
    x, y = vectors.numpy()[sample], labels.numpy()[sample]
    with _threads_for(vectors), warnings.catch_warnings(action="ignore"):  # of constant features, and of iterations
        features = np.arange(x.shape[1])
        if kind != "logistic regression" and len(features) > TREE_FEATURES:
            features = np.sort(np.argsort(-np.nan_to_num(f_classif(x, y)[0]), kind="stable")[:TREE_FEATURES])
            x = x[:, features]
        return _estimator(kind, x, y, seed).fit(x, y), features


def _estimator(kind: Kind, x: np.ndarray, y: np.ndarray, seed: int) -> Any:
    sizes = np.unique(y, return_counts=True)[1]
    if kind == "logistic regression":
        return LogisticRegression(alpha=max(1, x.shape[1] ** 2 / 1000), max_iter=50, tol=1e-3)
    if kind == "extra trees":
        return ExtraTreesClassifier(50, min_samples_leaf=3, random_state=seed, n_jobs=torch.get_num_threads())
    stops_early = bool(len(y) > 200 and sizes.min() > 1 and len(y) > 10 * len(sizes))
    return HistGradientBoostingClassifier(
        learning_rate=0.1 if len(sizes) < 5 else 0.2,
        max_iter=min(300, 600 // len(sizes)) if stops_early else min(50, 600 // len(sizes)),
        max_leaf_nodes=int(np.clip(len(y) / 500, 8, 63)),
        min_samples_leaf=int(np.clip(len(y) / 20, 2, 20)),
        l2_regularization=5,
        max_features=0.3,
        early_stopping=stops_early,
        random_state=seed,
    )


@contextmanager
def _threads_for(vectors: Tensor) -> Iterator[None]:
    with threadpool_limits(1 if vectors.numel() < ONE_THREAD else torch.get_num_threads()):
        yield
