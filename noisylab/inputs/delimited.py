"""Reading a table as people save it: any usual separator, titles above the header, empty rows."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import TextIO

import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.images import SUFFIXES
from noisylab.inputs.names import tidy
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import TEXT, Grid, Sheet, column_key

SAMPLE = 200  # lines from which the separator and the header are found
SEPARATORS = "\t;|,"  # the comma is last, because decimal commas make it look like a separator


def read_delimited(path: Path, file: TextIO, expected: set[str], notes: Notes, separator: str | None = None) -> Sheet:
    """`expected` are the keys of names that mark the header, if a row has one."""
    head = "".join(itertools.islice(file, SAMPLE))
    if "\0" in head:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    readings = {s: [*csv.reader(io.StringIO(head, newline=""), delimiter=s, skipinitialspace=True)] for s in SEPARATORS}
    separator = separator or max(SEPARATORS, key=lambda s: _usual(len(row) for row in readings[s] if len(row) > 1)[1])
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
    file.seek(0)
    cells = pd.read_csv(
        file,
        sep=separator,
        names=range(width),
        index_col=False,
        skiprows=first + has_header,
        dtype=TEXT,
        na_filter=False,  # NA and None are names of classes
        skip_blank_lines=False,  # so that row numbers stay true
        skipinitialspace=True,
    )
    cells = cells.set_axis(cells.index + first + has_header + 1).apply(lambda column: column.fillna("").str.strip())
    header = [*rows[first], *[""] * width][:width] if has_header else [str(place + 1) for place in range(width)]
    table, places = _named(path, cells, header, len(rows[first]), notes)
    return Sheet(path, table, separator, Grid(places, first + 1 if has_header else None))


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


def _named(
    path: Path, cells: pd.DataFrame, header: list[str], width: int, notes: Notes
) -> tuple[pd.DataFrame, dict[str, int]]:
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
    return table.rename(columns=used), {name: place for place, name in used.items()}
