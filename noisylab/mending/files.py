"""A mended file in the form of the original. All that is not a changed label stays as it was."""

import io
import json
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisylab.errors import InputError
from noisylab.inputs.collection import Collection
from noisylab.inputs.compression import packed_like, unpacked
from noisylab.inputs.notes import Notes
from noisylab.inputs.records import Record, Records, fields, is_task
from noisylab.inputs.sheets import Sheet, column_key
from noisylab.inputs.tables import format_of
from noisylab.inputs.workbooks import open_workbook
from noisylab.mending.edits import NEW_COLUMN, Edits


def mended_file(found: Collection, edits: Edits, notes: Notes) -> bytes:
    if found.sheet is None:
        return _arrays(found, edits)
    with unpacked(found.path) as file:
        content, kind = file.read(), format_of(found.path)
    if kind == "parquet":
        content = _parquet(content, found.label_column, edits)
    elif kind == "workbook":
        content = _workbook(content, found.sheet, found.label_column, edits, notes)
    else:
        mark = "\ufeff" if content.startswith("\ufeff".encode()) else ""
        mend = _records if kind == "records" else _delimited
        content = (mark + mend(content.decode("utf-8-sig"), found.sheet, found.label_column, edits)).encode()
    return packed_like(found.path, content)


def _place_of(column: str | None, sheet: Sheet) -> int:
    return sheet.grid.places[column] if column else max(sheet.grid.places.values()) + 1


def _delimited(text: str, sheet: Sheet, column: str | None, edits: Edits) -> str:
    """Edited as text, since a CSV writer would choose its own quotes and line ends."""
    separator, place = re.escape(sheet.separator), _place_of(column, sheet)
    cell = rf'(?> *"[^"]*(?:""[^"]*)*")?[^{separator}\r\n]*'
    rows = dict(enumerate(re.findall(rf"({cell}(?:{separator}{cell})*)(\r\n|\r|\n|\Z)", text), 1))

    def cells_of(row: int) -> list[str]:
        cells = re.findall(rf"({cell}){separator}", rows[row][0] + sheet.separator)
        return cells + [""] * (place + 1 - len(cells))

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"' if re.search(f'["{separator}]', name) else name

    header = [(sheet.grid.header_row, NEW_COLUMN)] if not column and sheet.grid.header_row else []
    for row, label in (*header, *edits.cells(lambda row: cells_of(row)[place], quoted)):
        cells = cells_of(row)
        cells[place] = label
        rows[row] = sheet.separator.join(cells), rows[row][1]
    return "".join(line + end for row, (line, end) in rows.items() if row not in edits.dropped)


def _records(text: str, sheet: Sheet, column: str | None, edits: Edits) -> str:
    records = Records.parse(sheet.path, text)
    by_row, name = records.by_row, column or NEW_COLUMN

    def field_of(record: Record) -> tuple[Any, str | int]:
        for found, holder, key in fields(record):
            if column_key(found) == column_key(name):
                return holder, key
        if not is_task(record):
            return record, name
        record["annotations"] = [{"result": [{"type": "choices", "value": {"choices": (chosen := [""])}}]}]
        return chosen, 0

    def label_at(row: int) -> Any:
        holder, key = field_of(by_row[row])
        return holder[key]

    for row, label in edits.cells(label_at, str):
        holder, key = field_of(by_row[row])
        holder[key] = label
    if not records.are_lines:
        kept = [record for row, record in by_row.items() if row not in edits.dropped]
        return json.dumps(kept, ensure_ascii=text.isascii(), indent=2 if "\n" in text.strip() else None) + "\n"
    lines = dict(enumerate(text.split("\n"), 1))
    for row in edits.labels:
        lines[row] = json.dumps(by_row[row], ensure_ascii=text.isascii()) + "\r" * lines[row].endswith("\r")
    return "\n".join(line for row, line in lines.items() if row not in edits.dropped)


def _workbook(content: bytes, sheet: Sheet, column: str | None, edits: Edits, notes: Notes) -> bytes:
    """Formulas become their values: nothing here could compute them again, or follow a deleted row."""
    formulas = open_workbook(sheet.path, io.BytesIO(content), read_only=True)
    if any(cell.data_type == "f" for page in formulas.worksheets for row in page.rows for cell in row):
        notes.add(sheet.path, "in the mended copy, formulas are replaced by their values.")
    book = open_workbook(sheet.path, io.BytesIO(content), data_only=True, keep_vba=sheet.path.suffix == ".xlsm")
    page, place = book[sheet.grid.page], _place_of(column, sheet) + 1
    header = [(sheet.grid.header_row, NEW_COLUMN)] if not column and sheet.grid.header_row else []
    for row, label in (*header, *edits.cells(lambda row: page.cell(row, place).value, str)):
        cell = page.cell(row, place, label)
        cell.data_type = "s" if isinstance(label, str) else cell.data_type  # or a leading = would make a formula
    _delete_rows(page, sorted(edits.dropped))
    book.save(mended := io.BytesIO())
    return mended.getvalue()


def _delete_rows(page: Any, rows: list[int]) -> None:
    """Each row moves once. `delete_rows` would move all that follows, for each of them."""
    last_row, last_column = page.max_row, page.cell(1, page.max_column).column_letter
    for count, (row, following) in enumerate(zip(rows, [*rows[1:], last_row + 1], strict=False), 1):
        if row + 1 < following:
            page.move_range(f"A{row + 1}:{last_column}{following - 1}", rows=-count)
    if rows:
        page.delete_rows(last_row - len(rows) + 1, len(rows))


def _parquet(content: bytes, column: str | None, edits: Edits) -> bytes:
    table = pq.read_table(io.BytesIO(content))
    labels = table[column].to_pylist() if column else [None] * len(table)
    for row, label in edits.cells(lambda row: labels[row - 1], str):
        labels[row - 1] = label
    if column:
        place = table.column_names.index(column)
        try:
            table = table.set_column(place, table.field(place), pa.array(labels, table.field(place).type))
        except pa.ArrowException:  # a class that only annotators have named
            texts = [label if label is None else str(label) for label in labels]
            table = table.set_column(place, column, pa.array(texts))
    else:
        table = table.append_column(NEW_COLUMN, pa.array(labels))
    pq.write_table(table.filter(~np.isin(np.arange(len(table)) + 1, list(edits.dropped))), mended := io.BytesIO())
    return mended.getvalue()


def _arrays(found: Collection, edits: Edits) -> bytes:
    if found.path.suffix.lower() == ".npy":
        raise InputError(f"{found.path} has no room for labels. Fit it as an .npz file, or use label_issues.csv.")
    arrays, rows = dict(np.load(found.path)), len(found.ids)
    name = next((name for name in arrays if name.lower() == found.label_column), NEW_COLUMN)
    stored = arrays.get(name, np.full(rows, ""))
    labels = list(stored.reshape(rows, -1))
    for row, label in edits.cells(labels.__getitem__, lambda text: np.array([text])):
        labels[row] = label
    arrays[name] = np.stack(labels).reshape(stored.shape)
    kept = ~np.isin(np.arange(rows), list(edits.dropped))
    arrays = {key: array[kept] if array.shape[:1] == (rows,) else array for key, array in arrays.items()}
    np.savez(mended := io.BytesIO(), **arrays)  # type: ignore[arg-type]
    return mended.getvalue()
