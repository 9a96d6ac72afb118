"""What a person has decided: for each row a label, or an empty one that drops the example."""

from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.names import codes_of, folded, tidy, unescaped
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.tables import read_sheet

UNKNOWN = -2


def read_decisions(path: Path, ids: pd.Series, names: tuple[str, ...], mark: str, notes: Notes) -> pd.Series:
    """The classes by row, with UNLABELLED for a drop. `mark` is what the review page calls this data."""
    if not path.is_file():
        raise InputError(f"{path} is no file of decisions.")
    sheet = read_sheet(path, ("row", "label"), notes, may_have_totals=False)
    row, label = sheet.column("row"), sheet.column("label")
    if (data := sheet.find("data")) and (foreign := ~sheet.text(data).str.lower().isin([mark, ""])).any():
        raise sheet.fault(data, foreign, "shows that these decisions were made on other data, or on other labels.")
    numbers = sheet.text(row).map(tidy)
    rows = numbers.where(numbers.str.fullmatch(r"[0-9]{1,18}"), "-1").astype(np.int64)
    if (outside := ~rows.between(0, len(ids) - 1)).any():
        raise sheet.fault(row, outside, f"is no row of the data, which has the rows 0 to {len(ids) - 1}.")
    if named := sheet.find("id"):
        theirs, ours = (text.astype(str).str.lstrip("'").map(folded) for text in (sheet.text(named), ids.iloc[rows]))
        if (foreign := (theirs != ours.to_numpy()) & (theirs != "")).any():
            raise sheet.fault(named, foreign, "is not the id of that row, so these decisions were made on other data.")
    labels = pd.Series(codes_of(unescaped(sheet.text(label), names), names, UNKNOWN), rows.index)
    if (unknown := labels == UNKNOWN).any():
        raise sheet.fault(label, unknown, f"is none of the classes {some(names, 20)}.")
    if (disputed := labels.groupby(rows).transform("nunique") > 1).any():
        raise sheet.fault(row, disputed, "is decided twice, in different ways.")
    return labels.groupby(rows).first()
