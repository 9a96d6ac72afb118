"""What people put below a table, and is no example: totals, remarks, and the end of a Markdown fence."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet

MAX_ROWS = 10
TOTAL = r"(grand |sub-?)?totals?|sum|mean|average|median|count|all|summe|gesamt|totale|totaal|итого|合计|合計"
FENCE = r"(```|~~~|---).*"


def without_footer(sheet: Sheet, notes: Notes) -> Sheet:
    cells = sheet.cells
    while len(cells) > 2 and len(sheet.cells) - len(cells) < MAX_ROWS and _ends_in_footer(cells):
        cells = cells.iloc[:-1]
    if len(footer := sheet.cells.index[len(cells) :]):
        notes.add(sheet.path, f"totals or remarks below the table are passed over: row {some(footer, MAX_ROWS)}.")
    return replace(sheet, cells=cells)


def _ends_in_footer(cells: pd.DataFrame) -> bool:
    last, above = cells.iloc[-1], cells.iloc[:-1]
    filled = {name: str(cell) for name, cell in last.items() if not pd.isna(cell) and cell != ""}
    if not filled:
        return False
    name, first = next(iter(filled.items()))
    leads, has_gaps = name == cells.columns[0], len(filled) < len(last)
    if len(filled) == 1 and leads and (re.fullmatch(FENCE, first) or (len(last) > 2 and not _is_number(first))):
        return True
    if re.fullmatch(f"({TOTAL}):?", first, re.IGNORECASE):
        # The same word further up makes it a category, and a full row may be named so.
        return not (above[name] == first).any() and (has_gaps or (leads and "total" in first.lower()))
    return has_gaps and all(_is_sum(cell, above[name]) for name, cell in filled.items())


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+-]?[\d.,]+(e[+-]?\d+)?", text, re.IGNORECASE))


def _is_sum(cell: str, column: pd.Series) -> bool:
    if not _is_number(cell):
        return False
    texts = pd.concat([pd.Series([cell]), column.astype(str)]).str.replace(",", ".", regex=False)
    values = pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan)
    return bool(np.count_nonzero(np.nan_to_num(values[1:])) > 2 and np.isclose(values[0], np.nansum(values[1:])))
