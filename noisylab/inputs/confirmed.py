"""The labels that a person has confirmed. They are kept in a file beside the data, by each example's content."""

from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.inputs.collection import Collection
from noisylab.inputs.given import Given
from noisylab.inputs.images import fingerprints
from noisylab.inputs.names import UNLABELLED, codes_of, unescaped
from noisylab.inputs.notes import Notes
from noisylab.inputs.sheets import Sheet
from noisylab.inputs.tables import read_sheet


def confirmed_path(data: Path) -> Path:
    return data.with_name(f"{data.name}.confirmed.csv")


def content_keys(found: Collection) -> np.ndarray:
    """A number per example. It stays the same when a label changes, or rows are dropped or sorted."""
    if not isinstance(found.inputs, Sheet):
        return np.frombuffer(b"".join(mark[:8] for mark in fingerprints(found.inputs)), "<u8")
    cells = found.sheet.cells.drop(columns=found.label_column or []) if found.sheet else found.inputs.cells
    return pd.util.hash_pandas_object(cells, index=False).to_numpy()


def key_texts(keys: np.ndarray) -> list[str]:
    """With a letter first, so that no spreadsheet rounds them."""
    return [f"k{key:016x}" for key in keys.tolist()]


def read_confirmed(data: Path, keys: np.ndarray, given: Given, notes: Notes) -> np.ndarray:
    """Whether each example still has the label that was confirmed."""
    if not (path := confirmed_path(data)).exists():
        return np.zeros(len(keys), bool)
    sheet = read_sheet(path, ("key", "label"), notes, may_have_totals=False)
    labels = codes_of(unescaped(sheet.text(sheet.column("label")), given.names), given.names)
    pairs = pd.MultiIndex.from_arrays([sheet.text(sheet.column("key")).astype(str), labels])
    is_confirmed = pd.MultiIndex.from_arrays([key_texts(keys), given.labels]).isin(pairs) & (given.labels != UNLABELLED)
    notes.add(path, f"{is_confirmed.sum():,} labels were confirmed by a person, and are not flagged.")
    return is_confirmed
