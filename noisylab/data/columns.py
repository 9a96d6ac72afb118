"""From a table's columns to vectors, the same way in training and in prediction."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.data.texts import TextFeatures, is_text, learn_text
from noisylab.errors import InputError
from noisylab.inputs.dates import Order, date_order, read_dates
from noisylab.inputs.names import codes_of, folded
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.numbers import MISSING, Numbers
from noisylab.inputs.sheets import Sheet

FEW_CATEGORIES = 100  # each of so many gets a feature, however rare it is
MAX_CATEGORIES = 1000
MIN_REPEATS = 5  # of a value in a column that has more than a few
CATEGORY_VALUES = 50_000_000  # rows times features, of one such column
MAX_VALUES = 2_000_000_000  # rows times features: 8 GB
NUMERIC = 0.9  # in a column with this share of numbers, any other cell is a slip
DATE_PARTS = ("month", "day", "day_of_week", "hour")  # which follow the days since 1970
UNSEEN = -2


@dataclass(frozen=True)
class Column:
    """Numbers, unless it has categories, dates or text."""

    name: str
    categories: tuple[str, ...] = ()  # one feature each
    fill: float = 0.0  # for a missing number or date
    marks_gaps: bool = False  # whether a last feature says that it was missing
    has_rare: bool = False  # values that are no category, and are all zeros
    dates: Order | None = None
    text: TextFeatures | None = None

    @property
    def width(self) -> int:
        if self.text:
            return self.text.width
        return len(self.categories) or 1 + bool(self.dates) * len(DATE_PARTS) + self.marks_gaps


def learn_columns(
    sheet: Sheet, names: list[str], labelled: np.ndarray, encoder: str, plain: bool, root: Path, notes: Notes
) -> tuple[list[Column], np.ndarray]:
    """The columns that can be features, and the sheet's vectors. A row without a label may be a total or a remark."""
    numbers, columns, unused, parsed = Numbers(sheet), [], [], {}
    for name in names:
        if numbers.share(name) >= NUMERIC:
            parsed[name] = numbers.read(name).astype(np.float32)
            columns.append(Column(name, (), *_gaps(parsed[name][labelled])))
            continue
        text = sheet.text(name)
        if not plain and (order := date_order(text[labelled])):
            parsed[name] = _date_features(text, order)
            columns.append(Column(name, (), *_gaps(parsed[name][labelled, 0]), dates=order))
        elif (categories := _few_categories(text[labelled])) and (plain or len(names) > 1 or not is_text(text)):
            columns.append(Column(name, categories))
        elif not plain and (is_text(text) or len(names) == 1):
            columns.append(Column(name, text=learn_text(text, encoder, sheet.path, notes)))
        elif not plain and (categories := _common_values(sheet.cells.loc[labelled, names], name)):
            columns.append(Column(name, categories, has_rare=True))
        else:
            unused.append(name)
    if unused:
        notes.add(sheet.path, f"not used, since their values hardly repeat: {some(unused, 50)}.")
    if not columns:
        raise InputError(f"{sheet.path} has no column of numbers, categories, dates, text or images to learn from.")
    return columns, encode(sheet, columns, root, notes, parsed)


def _gaps(values: np.ndarray) -> tuple[float, bool]:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0, len(known) < len(values)


def _few_categories(text: pd.Series) -> tuple[str, ...]:
    distinct = text.unique()
    if len(distinct) > 10 * FEW_CATEGORIES:
        return ()
    categories = sorted({folded(value) for value in distinct} - (set(MISSING) - {"na", "none"}))
    return tuple(categories) if len(categories) <= min(FEW_CATEGORIES, max(2, len(text) / 2)) else ()


def _common_values(cells: pd.DataFrame, name: str) -> tuple[str, ...]:
    """A row that stands twice does not make its values common."""
    counts = cells.drop_duplicates()[name].value_counts().head(10 * MAX_CATEGORIES)
    counts = counts.groupby(counts.index.map(folded)).sum().drop(MISSING, errors="ignore")
    most = min(MAX_CATEGORIES, max(FEW_CATEGORIES, CATEGORY_VALUES // len(cells)))
    return tuple(sorted(counts[counts >= MIN_REPEATS].nlargest(most).index))


def _date_features(text: pd.Series, order: Order) -> np.ndarray:
    dates = read_dates(text, order)
    days = (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / 86400
    return np.column_stack([days, *(getattr(dates.dt, part) for part in DATE_PARTS)]).astype(np.float32)


def encode(sheet: Sheet, columns: list[Column], root: Path, notes: Notes, parsed: dict | None = None) -> np.ndarray:
    """Vectors [N, 1, 1, D]. `root` holds the cache of features, and `parsed` the columns that are read already."""
    rows, width = len(sheet.cells), sum(column.width for column in columns)
    if rows * width > MAX_VALUES:
        raise InputError(f"{sheet.path} has {rows:,} rows of {width:,} features; the limit is {MAX_VALUES:,} values.")
    numbers, vectors, start, gappy = Numbers(sheet), np.zeros((rows, width), np.float32), 0, []
    names = [column.name if column.name in sheet.cells else sheet.column(column.name) for column in columns]
    for column, name in zip(columns, names, strict=True):
        features, start = vectors[:, start : start + column.width], start + column.width
        if column.text:
            features[:] = column.text.of(sheet.text(name), root)
        elif column.categories:
            text = sheet.text(name)
            codes = codes_of(text, column.categories, UNSEEN)
            features[np.flatnonzero(codes >= 0), codes[codes >= 0]] = 1
            unseen = [] if column.has_rare else [v for v in text[codes == UNSEEN].unique() if folded(v) not in MISSING]
            if unseen:
                notes.add(sheet.path, f"{name!r} has values that training never saw, taken as missing: {some(unseen)}.")
        else:
            if parsed:
                values = parsed.pop(name)
            else:
                values = _date_features(sheet.text(name), column.dates) if column.dates else numbers.read(name)
            if _fill(features, values.reshape(rows, -1), column):
                gappy.append(name)
    if gappy:
        notes.add(sheet.path, f"missing values count as the training median in {some(gappy)}.")
    return vectors[:, None, None]


def _fill(features: np.ndarray, values: np.ndarray, column: Column) -> bool:
    """Returns whether any value was missing."""
    gaps, fill = np.isnan(values[:, :1]), [column.fill]
    if column.dates:
        fill += [getattr(pd.DatetimeIndex([pd.Timestamp(column.fill, unit="D")]), part)[0] for part in DATE_PARTS]
    features[:, : len(fill)] = np.where(gaps, fill, values)
    features[:, len(fill) :] = gaps
    return bool(gaps.any())
