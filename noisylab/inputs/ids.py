"""Columns that say which example a row is, or who labelled it. They are never features."""

import re

import numpy as np
import pandas as pd

from noisylab.inputs.sheets import Sheet, column_key

ID_NAME = r"id|uu?id|index|idx|key|name|file(_?name)?|row|no\.?|#|unnamed:_0|.*_id|id_.*"
ANNOTATOR_NAME = r"(annotator|rater|labell?er|completed_by|labell?ed_by)(_?(id|name))?"
LABEL_STUDIO = {"annotation_id", "lead_time", "created_at", "updated_at", "updated_by", "agreement"}
MANY = 100


def labelling_columns(sheet: Sheet) -> list[str]:
    """Who gave the label and, in Label Studio's exports, when."""
    keys = {name: column_key(name) for name in sheet.cells}
    is_export = {"annotation_id", "lead_time"} <= set(keys.values())
    return [
        name for name, key in keys.items() if re.fullmatch(ANNOTATOR_NAME, key) or (is_export and key in LABEL_STUDIO)
    ]


def id_columns(sheet: Sheet) -> list[str]:
    """Ids must never be features: in a file that is sorted by class, they give the label away."""

    def is_id(column: str) -> bool:
        if column_key(column) == "id":
            return True
        if re.fullmatch(ID_NAME, column_key(column)) or re.search("[a-z](Id|ID)$", column):
            distinct = sheet.cells[column].nunique()
            if distinct > 0.9 * len(sheet.cells):
                return True
            return distinct > MANY and distinct > 0.9 * len(sheet.cells.drop_duplicates())  # rows may stand twice
        first = sheet.cells[column].iloc[:3].astype(str).tolist()
        if len(sheet.cells) < 10 or not all(re.fullmatch(r"\d{1,15}", str(cell)) for cell in first):
            return False
        counts_up = np.diff([int(cell) for cell in first]).tolist() == [1, 1]
        return counts_up and bool((pd.to_numeric(sheet.cells[column], errors="coerce").diff().iloc[1:] == 1).all())

    return sorted(filter(is_id, sheet.cells), key=lambda column: column_key(column) != "id")
