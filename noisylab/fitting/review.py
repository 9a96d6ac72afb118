"""What the report's review shows of each flagged example and of its neighbours."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisylab.console import steps
from noisylab.data.user_data import UserDataset
from noisylab.files import write_bytes
from noisylab.fitting.findings import Findings
from noisylab.inputs.images import thumbnails
from noisylab.inputs.names import codes_of
from noisylab.inputs.sheets import Sheet

NEIGHBOURS = 5
FLAGGED_SIDE, NEIGHBOUR_SIDE = 448, 160  # of their pictures
EMBEDDED_BYTES = 20_000_000  # of pictures within the page; the rest are files beside it
CHUNK = 500
MAX_CELLS = 1_000_000  # in the page, unless that leaves too few columns
MIN_COLUMNS, MAX_COLUMNS = 8, 30
MAX_CHARACTERS = 2000


@dataclass(frozen=True)
class Review:
    data: dict[str, Any]  # for review.js
    note: str


def review_of(findings: Findings, flagged: pd.DataFrame, folder: Path, mark: str) -> Review:
    data, rows = findings.user_data, flagged["row"].to_numpy()
    near = findings.nearest(rows, NEIGHBOURS)
    shown = pd.unique(np.concatenate([rows, near.ravel()]))
    flags = pd.DataFrame({"row": rows, "suggested": codes_of(flagged.suggested_label, data.given.names)})
    flags = flags.assign(score=flagged.score.to_numpy(), near=near.tolist(), votes=_votes(data, rows))
    examples = pd.DataFrame({"id": data.ids.iloc[shown].astype(str).to_numpy(), "label": data.labels[shown]}, shown)
    columns, note = list[str](), ""
    if isinstance(data.source.inputs, Sheet):
        used = [column.name for column in sorted(data.layout.columns, key=lambda column: not column.text)]
        columns = used[: np.clip(MAX_CELLS // max(1, len(shown)), MIN_COLUMNS, MAX_COLUMNS)]
        examples["cells"] = _cells(data.source.inputs.cells.iloc[shown][columns])
        note = f"Rows show {len(columns)} of the {len(used):,} columns." if len(columns) < len(used) else ""
    else:
        examples["picture"] = _pictures(data, shown, len(rows), folder)
    records = {"flags": flags.to_dict("records"), "examples": examples.to_dict("index")}
    return Review(records | {"classes": data.given.names, "mark": mark, "columns": columns}, note)


def _votes(data: UserDataset, rows: np.ndarray) -> list[str]:
    """Such as `cat 2, dog 1`."""
    said = [list[str]() for _ in rows]
    if data.given.votes:
        votes = data.given.votes.of(rows)
        for (place, label), count in pd.DataFrame({"of": votes.examples, "label": votes.labels}).value_counts().items():
            said[place].append(f"{data.given.names[label]} {count}")
    return [", ".join(parts) for parts in said]


def _cells(cells: pd.DataFrame) -> list[list[str]]:
    def shown(column: pd.Series) -> pd.Series:
        text = column.map("{:.7g}".format, na_action="ignore") if column.dtype.kind == "f" else column
        text = text.astype("string[pyarrow]").fillna("")
        return text.mask(text.str.len() > MAX_CHARACTERS, text.str.slice(0, MAX_CHARACTERS) + "…")

    return pd.DataFrame({name: shown(column) for name, column in cells.items()}).to_numpy().tolist()


def _pictures(data: UserDataset, rows: np.ndarray, flagged: int, folder: Path) -> list[str]:
    """Their addresses. The first so many rows are flagged."""
    for stale in folder.glob("pictures/*.jpg"):
        if re.fullmatch(r"\d+", stale.stem):
            stale.unlink()
    sides = {FLAGGED_SIDE: rows[:flagged], NEIGHBOUR_SIDE: rows[flagged:]}
    chunks = [
        (side, part[start : start + CHUNK]) for side, part in sides.items() for start in range(0, len(part), CHUNK)
    ]
    addresses, room = [], EMBEDDED_BYTES
    for side, chunk in steps(chunks, "pictures for the report"):
        for row, picture in zip(chunk, thumbnails(data.inputs[chunk], side), strict=True):
            if (room := room - len(picture)) >= 0:
                addresses.append(f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}")
            else:
                addresses.append(f"pictures/{row}.jpg")
                write_bytes(folder / addresses[-1], picture)
    return addresses
