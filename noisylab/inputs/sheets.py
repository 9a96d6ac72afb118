"""A table's cells, whichever file they came from."""

import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError, nearest
from noisylab.inputs.names import folded

TEXT = "string[pyarrow]"


@dataclass(frozen=True)
class Grid:
    """Where a table lies in a text file or a workbook."""

    places: dict[str, int] = field(default_factory=dict)  # of the columns, from 0
    header_row: int | None = None
    page: str | None = None  # the name of the workbook's sheet


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # of text or numbers; the index is the row's number as a spreadsheet shows it
    separator: str = ","
    grid: Grid = field(default_factory=Grid)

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


@functools.lru_cache(100_000)  # JSON names the columns again in each row
def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", folded(name))


def from_frame(path: Path, frame: pd.DataFrame) -> Sheet:
    frame = frame.rename(columns=str)
    if "id" not in map(column_key, frame) and not frame.index.equals(pd.RangeIndex(len(frame))):
        frame = frame.assign(id=frame.index.to_flat_index().map(str))
    texts = {name: cells.astype(TEXT).str.strip() for name, cells in frame.items() if cells.dtype.kind not in "biuf"}
    return Sheet(path, pd.DataFrame(dict(frame.items()) | texts).set_axis(np.arange(len(frame)) + 1))
