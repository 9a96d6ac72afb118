"""Reading a table as people save it: any usual separator, titles above the header, empty rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError, nearest
from noisylab.inputs.images import SUFFIXES
from noisylab.inputs.names import folded, tidy
from noisylab.inputs.notes import Notes, some

TEXT = "string[pyarrow]"
SAMPLE = 200  # rows from which the separator and the header are found
SEPARATORS = "\t;|,"  # the comma is last, because decimal commas make it look like a separator


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # of text or numbers; the index is the row's number as a spreadsheet shows it
    separator: str = ","

    def find(self, name: str) -> str | None:
        return next((column for column in self.cells if column_key(column) == column_key(name)), None)

    def column(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}. {nearest(name, list(self.cells)[:50])}")
        return found

    def text(self, column: str) -> pd.Series:
        return self.cells[column].astype(TEXT).fillna("")

    def fault(self, column: str, wrong: pd.Series, cause: str) -> InputError:
        """The message for the first of the wrong cells."""
        row, more = wrong.idxmax(), int(wrong.sum()) - 1
        rows = f"row {row} (and {more:,} more)" if more else f"row {row}"
        place = f"{self.path}, {rows}, column {column!r}"
        return InputError(f"{place}: {str(self.cells.at[row, column])!r} {cause}")


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", folded(name))


def read_sheet(path: Path, expected: Collection[str], notes: Notes) -> Sheet:
    """`expected` are names that mark the header, if a row has one."""
    try:
        if path.suffix.lower() != ".parquet":
            return _read_text(path, {column_key(name) for name in expected}, notes)
        return from_frame(path, pd.read_parquet(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except InputError:
        raise
    except (ValueError, csv.Error, OSError) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        raise InputError(f"Cannot read {path}: {cause}. Text that holds the separator needs quotes.") from None


def from_frame(path: Path, frame: pd.DataFrame) -> Sheet:
    frame = frame.rename(columns=str)
    if "id" not in map(column_key, frame) and not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.assign(id=frame.index.to_flat_index().map(str))
    texts = {name: TEXT for name, kind in frame.dtypes.items() if kind.kind not in "biuf"}
    return Sheet(path, frame.astype(texts).set_axis(np.arange(len(frame)) + 1))


def _read_text(path: Path, expected: set[str], notes: Notes) -> Sheet:
    with path.open(encoding="utf-8-sig", newline="") as file:
        head = "".join(itertools.islice(file, SAMPLE))
    if "\0" in head:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    readings = {s: [*csv.reader(io.StringIO(head, newline=""), delimiter=s, skipinitialspace=True)] for s in SEPARATORS}
    separator = max(SEPARATORS, key=lambda s: _usual(len(row) for row in readings[s] if len(row) > 1)[1])
    if _usual(len(row) for row in readings[separator] if row)[0] == 1:
        separator = "\t"  # a single column
    rows = [[tidy(cell) for cell in row] for row in readings[separator]]
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty.")
    first = _first_row(rows, expected)
    has_header = _is_header(rows[first], expected)
    if titles := [" ".join(filter(None, row)) for row in rows[:first] if any(row)]:
        notes.add(path, f"the table starts in row {first + 1}; above it stands {some(titles, 2)}.")
    width = max(map(len, rows[first:]))
    cells = pd.read_csv(
        path,
        sep=separator,
        names=range(width),
        index_col=False,
        skiprows=first + has_header,
        dtype=TEXT,
        na_filter=False,  # NA and None are names of classes
        skip_blank_lines=False,  # so that row numbers stay true
        skipinitialspace=True,
        encoding="utf-8-sig",
    )
    cells = cells.set_axis(cells.index + first + has_header + 1).apply(lambda column: column.fillna("").str.strip())
    header = [*rows[first], *[""] * width][:width] if has_header else [str(place + 1) for place in range(width)]
    return Sheet(path, _named(path, cells, header, len(rows[first]), notes), separator)


def _usual(counts: object) -> tuple[int, int]:
    """The commonest count, the larger among equals, and how often it occurs."""
    return max(Counter(counts).items(), key=lambda item: item[::-1], default=(1, 0))  # type: ignore[call-overload]


def _first_row(rows: list[list[str]], expected: set[str]) -> int:
    """A title fills fewer cells than the rows of the table do. A header may lack one, above an index."""
    filled = [sum(map(bool, row)) for row in rows]
    usual = _usual(filter(None, filled))[0]
    wide = [place for place, count in enumerate(filled) if count >= max(min(2, usual), usual - 1)]
    return next((place for place in wide[:5] if expected & set(map(column_key, rows[place]))), wide[0])


def _is_header(row: list[str], expected: set[str]) -> bool:
    if any(cell.lower().endswith(SUFFIXES) for cell in row):
        return False
    numbers = [cell for cell in row if re.fullmatch(r"[+-]?[\d.,]+(e[+-]?\d+)?", cell, re.IGNORECASE)]
    counts_columns = len(numbers) > 2 and numbers == [str(place) for place in range(len(numbers))]
    named = any(column_key(cell) in expected for cell in row if cell not in numbers)
    return named or counts_columns or len(numbers) < sum(map(bool, row)) / 2


def _named(path: Path, cells: pd.DataFrame, header: list[str], width: int, notes: Notes) -> pd.DataFrame:
    filled = cells != ""
    if (spilled := filled.iloc[:, width:].any(axis=1)).any():
        raise InputError(
            f"{path}, row {spilled.idxmax()} has more cells than the first row. "
            "Text or numbers that hold the separator need quotes."
        )
    repeated = pd.Series(True, cells.index)
    for place, name in enumerate(header[:width]):
        repeated &= cells[place] == name
    if (repeated := repeated & any(not name.isdigit() for name in header[:width])).any():
        notes.add(path, f"the header stands again in row {some(cells.index[repeated])}, which is passed over.")
    used = {place: name or f"Unnamed: {place}" for place, name in enumerate(header) if name or filled[place].any()}
    if twice := [name for name, count in Counter(map(column_key, used.values())).items() if count > 1]:
        raise InputError(f"{path} has more than one column named {some(twice)}. Rename one.")
    if (table := cells.loc[filled.any(axis=1) & ~repeated, list(used)]).empty:
        raise InputError(f"{path} has no rows below its header.")
    return table.rename(columns=used)
