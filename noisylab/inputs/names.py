"""Names of classes, columns and categories, which people spell in more than one way."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.notes import Notes, some

MAX_CLASSES = 1000
UNLABELLED = -1


def tidy(name: object) -> str:
    """Composed accents and single spaces, and `3` for the `3.0` that a column with gaps turns it into."""
    text = " ".join(unicodedata.normalize("NFC", str(name)).replace("\u200b", "").split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", text.replace("−", "-"))


def folded(name: object) -> str:
    """Equal for two spellings of one name."""
    text = unicodedata.normalize("NFKC", tidy(name)).casefold()
    return str(int(text)) if re.fullmatch(r"[+-]?\d{1,18}", text) else text


def class_names(labels: pd.Series, path: Path, notes: Notes) -> tuple[str, ...]:
    """Each class in its commonest spelling; numbers by value, then words."""
    counts = labels.value_counts()
    if len(counts) > 10 * MAX_CLASSES:  # before any work per name
        raise _too_many(path, len(counts))
    spellings: dict[str, list[str]] = {}
    for label in counts.sort_index().sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(folded(label), []).append(tidy(label))
    spellings.pop("", None)
    if len(spellings) > MAX_CLASSES:
        raise _too_many(path, len(spellings))
    if len(spellings) < 2:
        raise InputError(f"{path} needs two classes or more, but it has {some(spellings) or 'no labels'}.")
    if merged := [" = ".join(dict.fromkeys(ways)) for ways in spellings.values() if len(set(ways)) > 1]:
        notes.add(path, f"labels that differ only in spelling are one class: {some(merged)}.")
    order = sorted(spellings, key=lambda key: (0, int(key), "") if re.fullmatch(r"-?\d+", key) else (1, 0, key))
    return tuple(spellings[key][0] for key in order)


def codes_of(values: pd.Series, names: tuple[str, ...], unknown: int = UNLABELLED) -> np.ndarray:
    """Each value's place among the names. An empty value is UNLABELLED."""
    places = {"": UNLABELLED} | {folded(name): place for place, name in enumerate(names)}
    codes, distinct = pd.factorize(values)
    return np.array([*(places.get(folded(value), unknown) for value in distinct), UNLABELLED], np.int64)[codes]


def unescaped(values: pd.Series, names: tuple[str, ...]) -> pd.Series:
    """Without the apostrophe that our CSV files put before a name that a spreadsheet would take for a formula."""
    return values.replace({f"'{name}": name for name in names if f"'{name}" not in names})


def _too_many(path: Path, count: int) -> InputError:
    return InputError(f"{path} has {count:,} different labels; the limit is {MAX_CLASSES:,} classes.")
