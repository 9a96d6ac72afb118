"""The labels that several people gave: a row per vote, or a column per person."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.ids import ANNOTATOR_NAME, ID_NAME
from noisylab.inputs.labels import LABEL_NAMES
from noisylab.inputs.names import UNLABELLED, folded
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet, column_key
from noisylab.inputs.tables import read_sheet

VOTER = rf"{ANNOTATOR_NAME}|(worker|coder|judge)(_?(id|name))?"
EXAMPLE = r"(id|(example|item|task|sample|image|file)(_?(id|name))?)"
VOTE = "|".join([*LABEL_NAMES, "vote", "answer", "choice", "annotation"])


@dataclass(frozen=True)
class Votes:
    examples: np.ndarray  # each vote's place in the data
    annotators: np.ndarray  # and among the names
    labels: np.ndarray
    names: tuple[str, ...]

    def of(self, rows: np.ndarray) -> Votes:
        """Those on these examples, which are then counted in that order."""
        places = pd.Index(rows).get_indexer(self.examples)
        kept = places >= 0
        return replace(self, examples=places[kept], annotators=self.annotators[kept], labels=self.labels[kept])

    def majority(self, examples: int) -> np.ndarray:
        """A tie goes to the annotators who agree with the others most often."""
        table = pd.DataFrame({"example": self.examples, "annotator": self.annotators, "label": self.labels})
        alike, cast = (table.groupby(by).annotator.transform("size") - 1 for by in (["example", "label"], "example"))
        trust = (alike.groupby(table.annotator).transform("sum") + 1) / (
            cast.groupby(table.annotator).transform("sum") + 2
        )
        best = table.assign(alike=alike, trust=trust).sort_values(["alike", "trust"], kind="stable")
        best = best.drop_duplicates("example", keep="last")
        labels = np.full(examples, UNLABELLED)
        labels[best.example] = best.label
        return labels


def refuse_votes(sheet: Sheet) -> None:
    """Given as the data, a file of votes would teach a model the label from the annotator's name."""
    if len(sheet.cells.columns) == 3 and all(_named(sheet, name) for name in (EXAMPLE, VOTER, VOTE)):
        example = _named(sheet, EXAMPLE)
        if example and sheet.cells[example].duplicated().any():
            raise InputError(
                f"{sheet.path} holds annotators' votes, and nothing to learn them from. "
                "Give the examples as the data, and this file as --annotations."
            )


def read_votes(path: Path, ids: pd.Series, notes: Notes) -> pd.DataFrame:
    """A row per vote, with the `example`'s place among the ids, and the `annotator` and the `label` as text."""
    if not path.is_file():
        raise InputError(f"{path} is no file of annotations.")
    sheet = read_sheet(path, ("id", "annotator"), notes)
    example, voter, vote = (_named(sheet, name) for name in (EXAMPLE, VOTER, VOTE))
    example = _named(sheet, "id") or example or _named(sheet, ID_NAME)
    if not example or example == voter or bool(voter) != bool(vote) or len(sheet.cells.columns) < 3:
        raise InputError(
            f"{path} needs the columns id, annotator and label; or id, and a column per annotator. "
            f"It has {some(sheet.cells, 30)}."
        )
    places = _places(sheet, example, ids)
    if voter and vote:
        if (nameless := (sheet.text(voter) == "") & (sheet.text(vote) != "")).any():
            raise sheet.fault(voter, nameless, "is no annotator's name.")
        votes = pd.DataFrame({"example": places, "annotator": sheet.text(voter), "label": sheet.text(vote)})
    else:
        columns = [name for name in sheet.cells if name != example]
        votes = pd.concat(pd.DataFrame({"example": places, "annotator": n, "label": sheet.text(n)}) for n in columns)
    votes = votes[votes.label != ""].reset_index(drop=True)
    spellings: dict[str, str] = {}
    votes["annotator"] = votes.annotator.map({n: spellings.setdefault(folded(n), n) for n in votes.annotator.unique()})
    if (again := votes.duplicated(["example", "annotator"], keep="last")).any():
        notes.add(path, f"{again.sum():,} votes are replaced by a later one of the same annotator.")
    return votes[~again]


def _named(sheet: Sheet, pattern: str) -> str | None:
    return next((name for name in sheet.cells if re.fullmatch(pattern, column_key(name))), None)


def _places(sheet: Sheet, column: str, ids: pd.Series) -> pd.Series:
    """An image may also be named without its folder, or its suffix."""
    asked, own = sheet.text(column).str.replace("\\", "/"), ids.astype(str).str.replace("\\", "/")
    last = own.str.rpartition("/")[2]
    ways = [
        (asked, own),
        *((asked.map(folded), known.map(folded)) for known in (own, last, last.str.rpartition(".")[0])),
    ]
    asked, own = max(ways, key=lambda way: way[0].isin(way[1]).sum())
    if (unknown := ~asked.isin(own)).any():
        raise sheet.fault(column, unknown, f"is no id of the data, whose first are {some(ids[:3])}.")
    if (doubtful := asked.isin(own[own.duplicated()])).any():
        raise sheet.fault(column, doubtful, "is the id of more than one example.")
    return asked.map(pd.Series(range(len(own)), own.to_numpy())[~own.duplicated().to_numpy()])
