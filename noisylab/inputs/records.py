"""JSON Lines, and JSON lists of objects, which is also what labelling tools export."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.notes import Notes
from noisylab.inputs.sheets import TEXT, Sheet, column_key

Record = dict[str, Any]


@dataclass(frozen=True)
class Records:
    by_row: dict[int, Record]  # by line, or by place in the list, from 1
    are_lines: bool

    @classmethod
    def parse(cls, path: Path, text: str) -> Records:
        are_lines = not text.lstrip().startswith("[")
        if are_lines:
            lines = enumerate(text.split("\n"), 1)
            by_row = {row: _value(path, line, row) for row, line in lines if line.strip()}
        else:
            by_row = dict(enumerate(_value(path, text, 1), 1))
        if not by_row:
            raise InputError(f"{path} is empty.")
        if others := [row for row, record in by_row.items() if not isinstance(record, dict)]:
            raise InputError(f"{path}, row {others[0]} is no JSON object. Give an object per example.")
        return cls(by_row, are_lines)


def _value(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"{path}, line {first_line + error.lineno - 1}"
        raise InputError(f"{place}: {error.msg}. Give a JSON object per line, or one list of them.") from None


def read_records(path: Path, text: str, notes: Notes) -> Sheet:
    records, spellings = Records.parse(path, text).by_row, dict[str, str]()
    if any(len(_choices(record)) > 1 for record in records.values()):
        notes.add(path, "some tasks have several annotations, and the first is used. --annotations can weigh all.")
    rows = [
        {spellings.setdefault(column_key(name), name): _text(holder[key]) for name, holder, key in fields(record)}
        for record in records.values()
    ]
    return Sheet(path, pd.DataFrame(rows, list(records), dtype=TEXT).fillna(""))


def fields(record: Record) -> Iterator[tuple[str, Any, str | int]]:
    """Each cell's column, and the object or list that holds it under a key. A writer can change it there."""
    if is_task(record):
        yield from _nested("id", record, "id") if "id" in record else ()
        yield from (field for key in record["data"] for field in _nested(key, record["data"], key))
        yield from (field for value in _choices(record)[:1] for field in _nested("label", value, "choices"))
    else:
        yield from (field for key in record for field in _nested(key, record, key))


def is_task(record: Record) -> bool:
    """Whether it is one of Label Studio's."""
    return isinstance(record.get("data"), dict) and "annotations" in record


def _nested(name: str, holder: Any, key: str | int) -> Iterator[tuple[str, Any, str | int]]:
    value = holder[key]
    if isinstance(value, dict):
        yield from (field for inner in value for field in _nested(f"{name}.{inner}", value, inner))
    elif isinstance(value, list) and len(value) == 1:  # how tools store a single choice
        yield from _nested(name, value, 0)
    elif isinstance(value, list) and value and all(isinstance(item, int | float) for item in value):
        yield from ((f"{name}.{place}", value, place) for place in range(len(value)))
    else:
        yield name, holder, key


def _choices(task: Record) -> list[Record]:
    annotations = task["annotations"] if is_task(task) else None
    kept = [made for made in annotations or [] if isinstance(made, dict) and not made.get("was_cancelled")]
    values = [result.get("value", {}) for made in kept for result in made.get("result", [])]
    return [value for value in values if "choices" in value]


def _text(value: Any) -> str:
    if value is None or value == [] or value != value:  # NaN is unequal to itself
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else str(value).strip()
