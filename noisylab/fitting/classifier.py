"""`fit` as a scikit-learn estimator."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from noisylab.errors import InputError
from noisylab.fitting.pipeline import fit
from noisylab.inputs.names import codes_of
from noisylab.inputs.saving import LABEL, label_texts, label_values, save_data
from noisylab.isolation import isolated


class Classifier(ClassifierMixin, BaseEstimator):
    """Learns from noisy labels, and says which of them look wrong.

    `X` is a path, or anything that `save_data` takes. With `out`, the model, the list and the report stay in that
    folder, and MLflow gets the trials. After `fit` there are `classes_`, `label_issues_`, `noise_rate_` and
    `transition_matrix_`.
    """

    def __init__(
        self, time_budget: float | None = None, settings: Mapping[str, Any] | None = None, out: str | Path | None = None
    ) -> None:
        self.time_budget, self.settings, self.out = time_budget, settings, out

    def fit(self, X: Any, y: Any = None, annotations: Any = None) -> Self:
        """`annotations` is a path or a data frame of `id, annotator, label`."""
        with tempfile.TemporaryDirectory(prefix="noisylab-") as scratch:
            votes = Path(scratch, "annotations.csv") if isinstance(annotations, pd.DataFrame) else annotations
            if isinstance(annotations, pd.DataFrame):
                annotations.to_csv(votes, index=False)
            column = None if y is None else LABEL
            path, out = _path_of(X, y, scratch), self.out or Path(scratch, "fit")
            found = fit(path, out, column, self.time_budget, self.settings or {}, (), bool(self.out), votes)
        self.model_, self.noise_rate_ = found.model, found.noise_rate
        classes = _as_given(found.model.classes, y)
        self._order = classes.argsort()  # scikit-learn's, in which `Dog` comes before `cat`
        self.classes_ = classes[self._order]
        matrix = found.matrix.iloc[self._order, self._order].to_numpy()
        self.transition_matrix_ = pd.DataFrame(matrix, self.classes_, self.classes_)
        given = dict(zip(found.model.classes, classes, strict=True))
        labels = {name: found.issues[name].astype(object).map(given) for name in ("given_label", "suggested_label")}
        self.label_issues_ = found.issues.assign(**labels)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with isolated(), tempfile.TemporaryDirectory(prefix="noisylab-") as scratch:
            return self.model_.predict(_path_of(X, None, scratch))[1].double().numpy()[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        predicted = self.predict_proba(X).argmax(axis=1)
        return self.classes_[predicted]


def _path_of(X: Any, y: Any, scratch: str) -> Path:
    if not isinstance(X, str | Path):
        return save_data(X, y, folder=scratch)
    if y is not None:
        raise InputError("Data at a path holds its own labels, so give no y. data.label_column names their column.")
    return Path(X).expanduser().absolute()


def _as_given(names: tuple[str, ...], y: Any) -> np.ndarray:
    """The classes in the type that the caller's labels have."""
    codes, first = np.unique(codes_of(label_texts([] if y is None else y), names), return_index=True)
    if (codes >= 0).sum() < len(names):  # they come from a file, or from annotators
        is_whole = all(name.removeprefix("-").isdecimal() for name in names)
        return np.array([int(name) for name in names] if is_whole else names)
    values = label_values(y)[first[codes >= 0]]
    return np.array(names) if isinstance(values[0], str) else np.array(values.tolist())
