"""`fit` beside cleanlab, on the same features. No right label steers either of them.

python -m benchmarks.labels DATA FOLDER [CASE ...]        (needs `pip install cleanlab`)

docs/results.md says what DATA holds. FOLDER keeps each fit and its figures, so the same command again goes on.
"""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from cleanlab.filter import find_label_issues
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.preprocessing import StandardScaler

import noisylab
from benchmarks.label_cases import CASES, CLEAN, OTHERS, SEEN, UNSEEN, Case
from noisylab.data import DatasetRef, DataStore
from noisylab.data.options import default_root
from noisylab.files import read_json, write_json
from noisylab.reports.formats import to_markdown

SEEDS = (0, 1, 2)
STRENGTHS = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 1)
LEARNERS = {f"logistic {c}": LogisticRegression(alpha=1 / c, max_iter=1000) for c in STRENGTHS}
LEARNERS |= {f"extra trees {n}": ExtraTreesClassifier(min_samples_leaf=n, random_state=0) for n in (1, 5)}
LEARNERS["boosting"] = HistGradientBoostingClassifier(early_stopping=True, random_state=0)


def ours(case: Case, home: Path, seed: int) -> dict[str, float]:
    start, settings = time.perf_counter(), {"seed": seed, "search.seed": 1000 + seed}
    fit = noisylab.fit(
        home / "train.parquet", home / "fit", "label", settings=settings, track=False, annotations=case.annotations
    )
    seconds, issues, truth = time.perf_counter() - start, fit.issues.sort_values("row"), case.truth.astype(str)
    predicted = noisylab.predict(home / "fit", home / "test.parquet")
    is_wrong, flagged = issues.given_label.to_numpy(str) != truth, issues.is_issue.to_numpy()
    is_sure = issues.score.between(0.8, 0.99).to_numpy()
    return {
        "wrong": is_wrong.mean(),
        "estimate": fit.noise_rate,
        "low": fit.noise_range[0],
        "high": fit.noise_range[1],
        "flags": int(flagged.sum()),
        "errors": int((flagged != is_wrong).sum()),
        "sure": int(is_sure.sum()),
        "sure_scores": issues.score[is_sure].sum(),
        "sure_wrong": int(is_wrong[is_sure].sum()),
        "consensus": (issues.suggested_label.to_numpy(str) != truth).mean(),
        "accuracy": (predicted.predicted_label.to_numpy(str) == case.test.label.to_numpy(str)).mean(),
        "confidence": predicted.confidence.mean(),
        "seconds": seconds,
    }


def theirs(case: Case, home: Path, seed: int) -> dict[str, Any]:
    """cleanlab, with the learner under which held-out given labels are likeliest."""
    ref = DatasetRef(str(home / "train.parquet"), default_root(), str(home / "test.parquet"), "label", copies="apart")
    dataset = DataStore().load(ref)
    x, x_test = (np.reshape(part, (len(part), -1)) for part in (dataset.train_images, dataset.test_images))  # type: ignore[arg-type]
    scaler, y = StandardScaler().fit(x), dataset.train_labels
    x, test = scaler.transform(x), (scaler.transform(x_test), dataset.test_labels)
    if not (name := read_json(chosen := home.parent / "learners" / f"{dataset.digest}.json")):
        write_json(chosen, name := best_learner(x, y))
    folds = StratifiedKFold(shuffle=True, random_state=seed)
    flagged = find_label_issues(y, cross_val_predict(LEARNERS[name], x, y, cv=folds, method="predict_proba"), n_jobs=1)
    figures = {
        "their_learner": name,
        "their_flags": int(flagged.sum()),
        "their_errors": int((flagged != (case.train.label.to_numpy() != case.truth)).sum()),
        "their_accuracy": CleanLearning(LEARNERS[name]).fit(x, y, label_issues=flagged).score(*test),
    }
    return figures | ({"boosting": LEARNERS["boosting"].fit(x, y).score(*test)} if x.shape[1] < 100 else {})


def best_learner(x: np.ndarray, y: np.ndarray) -> str:
    x, x_held, y, y_held = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)

    def surprise(name: str) -> float:
        p = LEARNERS[name].fit(x, y).predict_proba(x_held)
        return log_loss(y_held, 0.95 * p + 0.05 / p.shape[1])  # or a forest's few zeros would rule it out

    return min(LEARNERS, key=surprise)


def measure(data: Path, folder: Path, name: str, seed: int) -> dict[str, Any]:
    home, figures = folder / f"{name}-{seed}", {"case": name}
    for side in (ours,) if name in OTHERS else (ours, theirs):
        if not (stored := home / f"{side.__name__}.json").exists():
            case = CASES[name](data, seed)
            home.mkdir(parents=True, exist_ok=True)
            case.train.to_parquet(home / "train.parquet", index=False)
            case.test.to_parquet(home / "test.parquet", index=False)
            write_json(stored, side(case, home, seed))
        figures |= read_json(stored)
    return figures


def report(figures: pd.DataFrame) -> None:
    means = figures.groupby("case", sort=False).mean(numeric_only=True)
    shares = ["wrong", "estimate", "low", "high", "consensus", "accuracy", "their_accuracy", "boosting", "confidence"]
    means = means.assign(**{name: 100 * means[name] for name in shares if name in means})
    for cases in (SEEN, UNSEEN, CLEAN, OTHERS):
        part = means[means.index.isin(list(cases))].drop(columns=["sure", "sure_scores", "sure_wrong"])
        print(to_markdown(part.dropna(axis=1, how="all").round(1).reset_index()))
    for title, names in (("seen", [*SEEN]), ("unseen", [*UNSEEN]), ("all", [*SEEN, *UNSEEN])):
        if len(part := means[means.index.isin(names)]):
            ratio = np.exp(np.log(part.errors / part.their_errors).mean())
            said, were = (part[name].sum() / part.sure.sum() for name in ("sure_scores", "sure_wrong"))
            print(f"{title}: {ratio:.2f} of cleanlab's errors; at scores around {said:.2f}, {were:.2f} were wrong")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    data, folder, names = Path(sys.argv[1]), Path(sys.argv[2]).absolute(), sys.argv[3:] or CASES
    report(pd.DataFrame(measure(data, folder, name, seed) for seed in SEEDS for name in names))
