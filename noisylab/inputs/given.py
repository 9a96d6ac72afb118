"""The classes, and each example's given label: from the data itself, or from the annotators' votes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.inputs.collection import Collection
from noisylab.inputs.labels import refuse_measurements, without_markers
from noisylab.inputs.names import UNLABELLED, class_names, codes_of, folded
from noisylab.inputs.notes import Notes
from noisylab.inputs.votes import Votes, read_votes


@dataclass(frozen=True)
class Given:
    names: tuple[str, ...]
    labels: np.ndarray  # UNLABELLED where there is none
    own: np.ndarray  # those that stand in the data itself
    votes: Votes | None = None


def read_given(found: Collection, unlabelled: str | None, annotations: Path | None, notes: Notes) -> Given:
    own = None if found.labels is None else without_markers(found.labels, unlabelled, found.path, notes)
    if own is not None and not found.path.is_dir():
        refuse_measurements(own, found.path)
    if not annotations:
        assert own is not None
        names = class_names(own, found.path, notes)
        codes = codes_of(own, names)
        return Given(names, codes, codes)

    table = read_votes(annotations, found.ids, notes)
    cast = without_markers(table.label, unlabelled, annotations, notes)
    refuse_measurements(cast, annotations)
    if own is not None and found.path.is_dir() and not {*map(folded, own.unique())} & {*map(folded, cast.unique())}:
        own = None  # its folders are no classes
    names = class_names(pd.concat([cast, own]), annotations, notes)
    table, cast = table[cast != ""], cast[cast != ""]
    annotators, people = pd.factorize(table.annotator, sort=True)
    votes = Votes(table.example.to_numpy(np.int64), annotators, codes_of(cast, names), tuple(people))
    codes = np.full(len(found.ids), UNLABELLED) if own is None else codes_of(own, names)
    return Given(names, np.where(codes == UNLABELLED, votes.majority(len(codes)), codes), codes, votes)
