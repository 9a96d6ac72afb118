"""`fit` beside cleanlab, on the same DINOv2 features. No clean label steers either of them.

python -m benchmarks.labels FOLDER [CASE ...]        (needs `pip install cleanlab`)
"""

import functools
import sys
import time
from pathlib import Path

import numpy as np
from cleanlab.classification import CleanLearning
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import StandardScaler

import noisylab
from noisylab.data import DatasetRef, DataStore
from noisylab.data.features import embed
from noisylab.data.noise import Asymmetric, Clean, Human, Instance, Symmetric
from noisylab.data.options import default_root
from noisylab.models.hub import DEFAULT_CHECKPOINT

SIZES = {"cifar10": (10_000, 2000), "fashion-mnist": (4000, 1000)}  # the first so many images
CASES = {
    "worst": ("cifar10", Human(labels="worst")),
    "aggregate": ("cifar10", Human(labels="aggregate")),
    "cifar-clean": ("cifar10", Clean()),
    "fashion-symmetric": ("fashion-mnist", Symmetric(rate=0.3)),
    "fashion-asymmetric": ("fashion-mnist", Asymmetric(rate=0.4)),
    "fashion-instance": ("fashion-mnist", Instance(rate=0.3)),
    "fashion-clean": ("fashion-mnist", Clean()),
}
STRENGTHS = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1)
FILTERS = ("prune_by_noise_rate", "prune_by_class", "both", "confident_learning", "predicted_neq_given")
BUDGET = 60


def rival(x: np.ndarray, y: np.ndarray, clean: np.ndarray, test: tuple[np.ndarray, np.ndarray]) -> list[str]:
    """Logistic regression, with the strength under which held-out given labels are likeliest."""
    scaler = StandardScaler().fit(x)
    x, test = scaler.transform(x), (scaler.transform(test[0]), test[1])
    regression = functools.partial(LogisticRegression, max_iter=1000)
    held_out = {c: cross_val_predict(regression(C=c), x, y, method="predict_proba") for c in STRENGTHS}
    strength = max(STRENGTHS, key=lambda c: np.log(held_out[c][np.arange(len(y)), y]).mean())
    flags = [find_label_issues(y, held_out[strength], filter_by=name, n_jobs=1) for name in FILTERS]
    errors = [(flagged != (y != clean)).sum() for flagged in flags]
    plain = regression(C=strength).fit(x, y)
    cleaned = CleanLearning(regression(C=strength)).fit(x, y, label_issues=flags[0])
    return [str(errors[0]), str(min(errors)), f"{plain.score(*test):.1%}", f"{cleaned.score(*test):.1%}"]


def measure(folder: Path, case: str) -> list[str]:
    name, noise = CASES[case]
    dataset, (size, test_size) = DataStore().load(DatasetRef(name, default_root())), SIZES[name]
    x, x_test = (
        embed(images, DEFAULT_CHECKPOINT, 224, default_root()).reshape(len(images), -1)
        for images in (dataset.train_images[:size], dataset.test_images[:test_size])
    )
    y, clean = noise.corrupt(dataset, np.arange(size), np.random.default_rng(0))[0], dataset.train_labels[:size]
    test, start = (x_test, dataset.test_labels[:test_size]), time.perf_counter()
    ours = noisylab.Classifier(BUDGET, out=folder / case).fit(x, y)
    seconds, flagged = time.perf_counter() - start, ours.label_issues_.sort_values("row").is_issue.to_numpy()
    rates = [f"{(y != clean).mean():.1%}", f"{ours.noise_rate_:.1%}"]
    errors = str((flagged != (y != clean)).sum())
    return [case, *rates, errors, *rival(x, y, clean, test), f"{ours.score(*test):.1%}", f"{seconds:.0f} s"]


if __name__ == "__main__":
    rows = [measure(Path(sys.argv[1]), case) for case in sys.argv[2:] or CASES]
    header = "Labels, Wrong, Estimate, Errors: fit, cleanlab, its best filter, Test: plain, cleanlab, fit, Time"
    print("\n".join(f"| {' | '.join(row)} |" for row in [header.split(", "), *rows]))
