"""Each epoch's metrics. This and the diagnostics are the only code that sees clean labels."""

import math
from collections.abc import Iterator, Mapping

import torch
from torch import Tensor

from noisylab.data import Examples, Splits
from noisylab.methods import Method
from noisylab.methods.utilization import log_weights
from noisylab.methods.weighting import above_mean
from noisylab.metrics import GroundTruth, Metric
from noisylab.mistakes import mistake_in
from noisylab.tensor_math import one_hot
from noisylab.training.predictions import macro_f1
from noisylab.transition.base import normalize_rows, row_error

PROBE = 256, 1000  # a quarter of the training set, within these bounds, stands in for it; its order is random


class NotFinite(ArithmeticError):
    """The run has diverged."""


def predict(method: Method, examples: Examples, ids: Tensor | None = None) -> Tensor:
    logits = torch.cat([method(batch.x) for batch in examples.in_order(ids)])
    if logits.shape != (wanted := (len(examples if ids is None else ids), method.task.classes)):
        raise mistake_in(method.forward, f"`forward` gives logits of shape {list(logits.shape)}, not {list(wanted)}.")
    if not logits.isfinite().all():
        raise NotFinite("the network's outputs")
    return logits


def probe_size(examples: int, inference_batch: int) -> int:
    return min(max(PROBE[0], examples // 4), PROBE[1], 2 * inference_batch, examples)


def share(hits: Tensor) -> float:
    return hits.double().mean().item()


def class_matrix(matrix: Tensor, clean: Tensor) -> Tensor:
    """[C, C] from [1 or B, C, C]: a matrix per example is averaged over the examples of each clean class."""
    if len(matrix) == 1:
        return matrix[0]
    return normalize_rows(one_hot(clean, matrix.shape[1]).T @ matrix[torch.arange(len(clean)), clean])


class Evaluator:
    def __init__(
        self, splits: Splits, train: Examples, correction: Tensor | None, metrics: Mapping[str, type[Metric]] = {}
    ) -> None:
        self.own_metrics = metrics
        device = train.labels.device
        self.train, self.validation, self.test = (train, splits.validation.to(device), splits.truth.test.to(device))
        self.probe = train.batch(torch.arange(probe_size(len(train), train.inference_batch), device=device))
        truth = splits.truth  # both are None where nobody knows the clean labels
        self.clean = None if truth.train_labels is None else truth.train_labels.to(device)
        self.true_matrix = None if truth.noise is None else truth.noise.matrix.to(device)
        self.correction = None if correction is None else correction.to(device)  # inverse(T)

    @torch.no_grad()
    def __call__(self, method: Method, warming_up: bool) -> dict[str, float]:
        method.eval()
        log_p = predict(method, self.train, self.probe.ids).log_softmax(dim=1)
        metrics = self._from_noisy_labels(method, log_p) | self._from_clean_labels(method, log_p)
        if not warming_up and (matrix := method.transition_matrix(self.probe)) is not None:
            metrics |= self._of_transition(log_p, matrix)
        return metrics | dict(self._from_own_metrics(method))

    def _from_own_metrics(self, method: Method) -> Iterator[tuple[str, float]]:
        truth = GroundTruth(self.train, self.clean, self.test)
        for name, metric in self.own_metrics.items():
            before = self._versions(method)
            value = metric().measure(method, truth)
            if self._versions(method) != before:
                raise mistake_in(metric.measure, f"the metric {name} has changed the method or the data.")
            if value is not None and torch.as_tensor(value).numel() != 1:
                raise mistake_in(metric.measure, f"the metric {name} must be one number.")
            if value is not None and math.isfinite(value):
                yield name, float(value)

    def _versions(self, method: Method) -> list[tuple[int, int]]:
        """Torch counts each change in place. What a metric leaves in a plain attribute is lost with the epoch."""
        data = self.train.images, self.train.labels, self.validation.labels, self.test.labels, self.clean
        held = *data, *method.parameters(), *method.buffers()
        return [(id(value), value._version) for value in held if torch.is_tensor(value)]

    def _from_noisy_labels(self, method: Method, log_p: Tensor) -> dict[str, float]:
        """All that pruning and selection may use."""
        metrics = _accuracy("train", log_p, self.probe.y)
        if not len(self.validation):
            return metrics | {"val_acc": metrics["train_acc"]}
        logits = predict(method, self.validation)
        metrics |= _accuracy("val", logits, self.validation.labels)
        credit = torch.eye(logits.shape[1], device=logits.device) if self.correction is None else self.correction
        scores = credit[self.validation.labels, logits.argmax(dim=1)].double()
        error = scores.std(correction=0).item() / len(scores) ** 0.5
        return metrics | {"val_score": scores.mean().item(), "val_score_error": error}

    def _from_clean_labels(self, method: Method, log_p: Tensor) -> dict[str, float]:
        metrics = {}
        if len(self.test):
            predicted = predict(method, self.test).argmax(dim=1)
            metrics["test_acc"] = share(predicted == self.test.labels)
            metrics["test_f1"] = macro_f1(predicted, self.test.labels, method.task.classes)
        if self.clean is None:
            return metrics
        clean = self.clean[self.probe.ids]
        metrics["train_acc_clean"] = share(log_p.argmax(dim=1) == clean)
        if (wrong := clean != self.probe.y).any():
            metrics["memorized"] = share(log_p.gather(1, self.probe.y[:, None]).exp()[wrong] > 0.5)
        return metrics

    def _of_transition(self, log_p: Tensor, matrix: Tensor) -> dict[str, float]:
        if not matrix.isfinite().all():
            raise NotFinite("the transition matrix")
        if self.clean is None or self.true_matrix is None:
            return {}
        clean = self.clean[self.probe.ids]
        favoured = above_mean(log_weights(log_p, self.probe.y, matrix).softmax(dim=0))
        groups = {"favored_clean": clean == self.probe.y, "favored_mislabeled": clean != self.probe.y}
        metrics = {name: share(favoured[members]) for name, members in groups.items() if members.any()}
        return metrics | {"transition_error": row_error(class_matrix(matrix, clean), self.true_matrix)}


def _accuracy(split: str, logits: Tensor, labels: Tensor) -> dict[str, float]:
    """Accuracy, its standard error, and what the same predictions would score if they were shuffled."""
    predicted, classes = logits.argmax(dim=1), logits.shape[1]
    chance = (predicted.bincount(minlength=classes) * labels.bincount(minlength=classes)).sum().item()
    accuracy = share(predicted == labels)
    error = (accuracy * (1 - accuracy) / len(labels)) ** 0.5
    return {f"{split}_acc": accuracy, f"{split}_acc_error": error, f"{split}_chance": chance / len(labels) ** 2}
