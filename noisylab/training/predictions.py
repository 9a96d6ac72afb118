"""What a finished trial makes of the test set: each example's prediction, and each class's accuracy."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from noisylab.files import write_json, write_text
from noisylab.storage.trial_folder import TrialFolder


def class_counts(predicted: Tensor, labels: Tensor, classes: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each class: its examples, the predictions of it, and the hits."""
    actual, claimed, hits = (
        part.bincount(minlength=classes).double() for part in (labels, predicted, labels[predicted == labels])
    )
    return actual, claimed, hits


def macro_f1(predicted: Tensor, labels: Tensor, classes: int) -> float:
    """As scikit-learn has it: a class that neither occurs nor is predicted does not count."""
    actual, claimed, hits = class_counts(predicted, labels, classes)
    return (2 * hits / (actual + claimed)).nanmean().item()


def write_predictions(
    folder: TrialFolder, logits: Tensor, labels: Tensor, rows: np.ndarray, class_names: Sequence[str]
) -> None:
    """`rows` are the examples' places in the whole test set."""
    confidence, predicted = logits.softmax(dim=1).amax(dim=1), logits.argmax(dim=1)
    examples = sorted(zip(rows.tolist(), labels.tolist(), predicted.tolist(), confidence.tolist(), strict=True))
    lines = "".join("{},{},{},{:.4f}\n".format(*example) for example in examples)
    write_text(folder.path / "test_predictions.csv", f"row,label,predicted,confidence\n{lines}")
    counts = torch.stack(class_counts(predicted, labels, len(class_names)), dim=1).tolist()
    classes = {
        name: {"examples": int(actual), "accuracy": hits / actual, "f1": 2 * hits / (actual + claimed)}
        for name, (actual, claimed, hits) in zip(class_names, counts, strict=True)
        if actual
    }
    write_json(folder.path / "test_classes.json", classes)
