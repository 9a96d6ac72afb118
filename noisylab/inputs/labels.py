"""Columns and values that look like labels, but must not be taken at their word."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.names import folded
from noisylab.inputs.notes import Notes
from noisylab.inputs.sheets import Sheet, column_key

LABEL_NAMES = ("label", "labels", "class", "target", "y", "category", "noisy_label", "given_label", "class_name")
VERSIONS = "true|truth|clean|cleaned|correct|corrected|gold|real|actual|original|orig|ground_?truth|gt"
VERSIONS += "|noisy|given|observed|suggested|predicted"
MAX_FRACTIONS = 20  # classes such as the stars of a rating


def twins_of_label(label: str, columns: Iterable[str]) -> list[str]:
    """Columns such as `true_label`. They hold the answer, and new data does not have them."""
    own = re.escape(re.sub(rf"^({VERSIONS})_|_({VERSIONS})$", "", _words(label)))
    stem = rf"(labels?|class|target|category|y|{own})"
    twin = rf"({VERSIONS})_?{stem}|{stem}_?({VERSIONS})|(labels?|{own})(_(id|idx|index|name|text|code))?"
    twin += "|ground_?truth|truth|is_(noisy|clean|mislabell?ed)"
    return [name for name in columns if name != label and re.fullmatch(twin, _words(name))]


def _words(name: str) -> str:
    return column_key(re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", name))


def without_markers(labels: pd.Series, unlabelled: str | None, path: Path, notes: Notes) -> pd.Series:
    """Empty the labels that mean "no label": the one that `data.unlabelled` names, or else scikit-learn's -1."""
    distinct = labels.unique()
    marker = folded(unlabelled) if unlabelled else _usual_marker(distinct, path)
    if marker in (None, "none") or not (marked := [label for label in distinct if folded(label) == marker]):
        return labels
    if not unlabelled:
        notes.add(path, "the label -1 is taken to mean no label. If it is a class, set data.unlabelled=none.")
    return labels.mask(labels.isin(marked), "")


def _usual_marker(distinct: Iterable[str], path: Path) -> str | None:
    names = {folded(label) for label in distinct} - {""}
    others = names - {"-1"}
    if "-1" not in names or len(others) < 2:
        return None
    if others == {"0", "1"}:
        raise InputError(
            f"{path} has the labels -1, 0 and 1, so -1 may be a class or may mark examples without a label. "
            "Set data.unlabelled=none if it is a class, and data.unlabelled=-1 if not."
        )
    counted = [{str(start + place) for place in range(len(others))} for start in (0, 1)]
    are_words = not any(re.fullmatch(r"[+-]?[\d.,]+", name) for name in others)
    return "-1" if are_words or others in counted else None


def refuse_measurements(labels: pd.Series, path: Path) -> None:
    """A column of measured numbers would make a class of each value."""
    filled = labels[labels != ""]
    distinct = pd.Series(filled.unique())
    values = pd.to_numeric(distinct.str.replace(",", ".", regex=False), errors="coerce").astype("float64").dropna()
    if len(values) <= 0.9 * len(distinct):
        return
    are_rare = len(values) > max(5, len(filled) / 2)
    if (values % 1 != 0).any():
        is_measured = are_rare or len(values) > MAX_FRACTIONS
    else:  # classes are numbered closely
        is_measured = are_rare and values.abs().max() > 2 * len(values)
    if is_measured:
        raise InputError(
            f"The labels of {path} are {len(values):,} different numbers from {values.min():g} to {values.max():g}: "
            "measurements, not classes. Name another label column, or sort the numbers into named classes first."
        )


def refuse_lists(sheet: Sheet, column: str) -> None:
    """Labelling tools write several choices as a JSON list."""
    if (several := sheet.text(column).str.match(r'(\{"choices": *)?\["[^"]*", *"')).any():
        raise sheet.fault(column, several, "is more than one label. Each example needs one class.")


def is_one_hot(labels: np.ndarray) -> bool:
    """A row of zeros is an example without a label."""
    if labels.ndim != 2 or labels.shape[1] < 2:
        return False
    return bool(((labels == 0) | (labels == 1)).all() and ((labels == 1).sum(axis=1) <= 1).all())
