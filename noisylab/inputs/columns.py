"""From a table's columns to vectors, the same way in training and in prediction."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.names import codes_of, folded
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.numbers import MISSING, Numbers
from noisylab.inputs.sheets import Sheet, column_key

MAX_CATEGORIES = 100
MAX_VALUES = 2_000_000_000  # rows times features: 8 GB
NUMERIC = 0.9  # in a column with this share of numbers, any other cell is a slip
ID_NAME = r"id|uu?id|index|idx|key|name|file(_?name)?|row|no\.?|#|unnamed:_0|.*_id|id_.*"
UNSEEN = -2


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[str, ...] = ()  # one feature each; none for a column of numbers
    fill: float = 0.0  # for a missing number
    marks_gaps: bool = False  # whether a second feature says that the number was missing

    @property
    def width(self) -> int:
        return len(self.categories) or 1 + self.marks_gaps


def id_columns(sheet: Sheet) -> list[str]:
    """Ids must never be features: in a file that is sorted by class, they give the label away."""

    def is_id(column: str) -> bool:
        if column_key(column) == "id":
            return True
        if re.fullmatch(ID_NAME, column_key(column)) or re.search("[a-z](Id|ID)$", column):
            return sheet.cells[column].nunique() > 0.9 * len(sheet.cells)
        first = sheet.cells[column].iloc[:3].astype(str).tolist()
        if len(sheet.cells) < 10 or not all(re.fullmatch(r"\d{1,15}", str(cell)) for cell in first):
            return False
        counts_up = np.diff([int(cell) for cell in first]).tolist() == [1, 1]
        return counts_up and bool((pd.to_numeric(sheet.cells[column], errors="coerce").diff().iloc[1:] == 1).all())

    return sorted(filter(is_id, sheet.cells), key=lambda column: column_key(column) != "id")


def learn_columns(
    sheet: Sheet, names: list[str], labelled: np.ndarray, notes: Notes
) -> tuple[list[Column], np.ndarray]:
    """The columns that can be features, and the sheet's vectors. A row without a label may be a total or a remark."""
    numbers, columns, free_text, parsed = Numbers(sheet), [], [], {}
    for name in names:
        if numbers.share(name) >= NUMERIC:
            parsed[name] = numbers.read(name).astype(np.float32)
            known = (values := parsed[name][labelled])[~np.isnan(values)]
            columns.append(Column(name, (), float(np.median(known)) if len(known) else 0.0, len(known) < len(values)))
        elif categories := _categories(sheet.text(name)[labelled]):
            columns.append(Column(name, categories))
        else:
            free_text.append(name)
    if free_text:
        notes.add(sheet.path, f"not used, being neither numbers nor a few categories: {some(free_text, 50)}.")
    if not columns:
        raise InputError(f"{sheet.path} has no column of numbers, of categories or of image files to learn from.")
    return columns, encode(sheet, columns, notes, parsed)


def _categories(text: pd.Series) -> tuple[str, ...]:
    distinct = text.unique()
    if len(distinct) > 10 * MAX_CATEGORIES:
        return ()
    categories = sorted({folded(value) for value in distinct} - (set(MISSING) - {"na", "none"}))
    return tuple(categories) if len(categories) <= min(MAX_CATEGORIES, max(2, len(text) / 2)) else ()


def encode(sheet: Sheet, columns: list[Column], notes: Notes, parsed: dict | None = None) -> np.ndarray:
    """Vectors [N, 1, 1, D]. `parsed` holds columns whose numbers are read already."""
    rows, width = len(sheet.cells), sum(column.width for column in columns)
    if rows * width > MAX_VALUES:
        raise InputError(f"{sheet.path} has {rows:,} rows of {width:,} features; the limit is {MAX_VALUES:,} values.")
    numbers, vectors, start, gappy = Numbers(sheet), np.zeros((rows, width), np.float32), 0, []
    for column in columns:
        name = column.name if column.name in sheet.cells else sheet.column(column.name)
        if column.categories:
            text = sheet.text(name)
            codes = codes_of(text, column.categories, UNSEEN)
            vectors[np.flatnonzero(codes >= 0), start + codes[codes >= 0]] = 1
            if unseen := [value for value in text[codes == UNSEEN].unique() if folded(value) not in MISSING]:
                notes.add(sheet.path, f"{name!r} has values that training never saw, taken as missing: {some(unseen)}.")
        else:
            values = parsed.pop(name) if parsed else numbers.read(name)
            gaps = np.isnan(values)
            vectors[:, start] = np.where(gaps, column.fill, values)
            vectors[:, start + 1 : start + column.width] = gaps[:, None]
            if gaps.any():
                gappy.append(name)
        start += column.width
    if gappy:
        notes.add(sheet.path, f"missing numbers count as the training median in {some(gappy)}.")
    return vectors[:, None, None]
