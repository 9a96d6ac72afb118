"""Excel workbooks. A sheet is passed to the reader of text tables, so titles and totals are found in the same way."""

import csv
import io
import warnings
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from noisylab.errors import InputError
from noisylab.inputs.delimited import SAMPLE, read_delimited
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet, column_key


def open_workbook(path: Path, file: IO[bytes], **options: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it does not know
            return openpyxl.load_workbook(io.BytesIO(file.read()), **options)
    except Exception as error:  # it passes on whatever its parsers raise
        raise InputError(f"Cannot read {path} ({error}). Save it as an .xlsx file without a password.") from None


def read_workbook(path: Path, file: IO[bytes], expected: set[str], notes: Notes) -> Sheet:
    book = open_workbook(path, file, read_only=True, data_only=True)
    page, text = _page_of_table(path, book, expected, notes), io.StringIO(newline="")
    csv.writer(text).writerows(page.values)
    text.seek(0)
    sheet = read_delimited(path, text, expected, notes, separator=",")
    return replace(sheet, grid=replace(sheet.grid, page=page.title))


def _page_of_table(path: Path, book: Any, expected: set[str], notes: Notes) -> Any:
    """The only sheet with anything in it, or else the only one with an expected column."""
    heads = {}
    for page in book.worksheets:
        page.reset_dimensions()  # some programs state them wrongly
        rows = page.iter_rows(max_row=SAMPLE, values_only=True)
        if cells := {column_key(str(cell)) for row in rows for cell in row if cell is not None}:
            heads[page.title] = cells
    if not heads:
        raise InputError(f"{path} is empty.")
    names = [name for name, cells in heads.items() if cells & expected] or list(heads)
    if len(names) > 1:
        raise InputError(f"{path} has several sheets that may be the table: {some(names)}. Save that one on its own.")
    if len(heads) > 1:
        notes.add(path, f"the table is the sheet {names[0]!r}. Not read: {some(sorted(heads.keys() - names))}.")
    return book[names[0]]
