"""The one reader of tables. Each kind of file ends as a sheet."""

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.compression import DAMAGED, inner_suffix, unpacked
from noisylab.inputs.delimited import read_delimited
from noisylab.inputs.footers import without_footer
from noisylab.inputs.notes import Notes
from noisylab.inputs.records import read_records
from noisylab.inputs.sheets import Sheet, column_key, from_frame
from noisylab.inputs.workbooks import read_workbook

Format = Literal["delimited", "parquet", "workbook", "records"]
FORMATS: dict[str, Format] = {".parquet": "parquet", ".xlsx": "workbook", ".xlsm": "workbook"}
FORMATS |= {".json": "records", ".jsonl": "records", ".ndjson": "records"}
UNREAD = (".xls", ".ods", ".numbers", ".tar", ".tgz", ".7z", ".rar", ".zst", ".pt", ".pkl", ".npz", ".npy")


def format_of(path: Path) -> Format:
    if (suffix := inner_suffix(path)) in UNREAD:
        raise InputError(f"{path} is not a CSV, Excel (.xlsx), JSON or Parquet file. Unpack it, or save it as one.")
    return FORMATS.get(suffix, "delimited")


def read_sheet(path: Path, expected: Collection[str], notes: Notes, may_have_totals: bool = True) -> Sheet:
    """`expected` are names that mark the header, if a row has one."""
    try:
        sheet = _read(path, {column_key(name) for name in expected}, notes)
        return without_footer(sheet, notes) if may_have_totals and sheet.grid.places else sheet
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it in UTF-8.") from None
    except InputError:
        raise
    except DAMAGED as error:
        raise InputError(f"Cannot unpack {path}: {error}.") from None
    except (ValueError, csv.Error, OSError, RecursionError) as error:
        cause = str(error).strip().removeprefix("Error tokenizing data. C error: ")
        hint = " Text that holds the separator needs quotes." if isinstance(error, pd.errors.ParserError) else ""
        raise InputError(f"Cannot read {path}: {cause}.{hint}") from None


def _read(path: Path, expected: set[str], notes: Notes) -> Sheet:
    kind = format_of(path)
    with unpacked(path) as file:
        if kind == "parquet":
            return from_frame(path, pd.read_parquet(file))
        if kind == "workbook":
            return read_workbook(path, file, expected, notes)
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        if kind == "records":
            return read_records(path, text.read(), notes)
        return read_delimited(path, text, expected, notes)
