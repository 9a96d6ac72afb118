"""How a user's examples become inputs, so that later ones can become the same."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from noisylab.data.columns import Column, encode, learn_columns
from noisylab.data.dataset import DatasetRef
from noisylab.errors import InputError
from noisylab.inputs.collection import Collection, ReadOptions, read_collection
from noisylab.inputs.images import MAX_SIDE, SKETCH, ImageFiles, Images, pixels, survey
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet, column_key


@dataclass(frozen=True)
class Inputs:
    images: Images
    sketches: np.ndarray  # [N, D], in which copies are alike


class Layout(BaseModel, frozen=True):
    each: tuple[int, ...]  # [H, W, channels] of one example
    margin: int = 0
    columns: tuple[Column, ...] = ()  # of a table

    @classmethod
    def learn(cls, found: Collection, labelled: np.ndarray, ref: DatasetRef, notes: Notes) -> tuple[Layout, Inputs]:
        if isinstance(found.inputs, Sheet):
            how = ref.text_encoder, ref.columns == "plain", ref.root
            columns, vectors = learn_columns(found.inputs, found.columns, labelled, *how, notes)
            return cls(each=vectors.shape[1:], columns=tuple(columns)), Inputs(vectors, vectors[:, 0, 0])
        if isinstance(found.inputs, ImageFiles):
            typical, sketches = survey(found.inputs)
            files = found.inputs.for_side(ref.image_size or min(typical, MAX_SIDE))
            return cls(each=files.each, margin=files.margin), Inputs(files, _flat(sketches))
        return cls(each=found.inputs.shape[1:]), Inputs(found.inputs, _flat(pixels(found.inputs, SKETCH)))

    def read(self, path: Path, options: ReadOptions, root: Path, notes: Notes) -> tuple[Collection, Inputs]:
        """Other data of the same kind. Arrays of pixels keep their size, since a frozen model scales them itself."""
        names = tuple(column.name for column in self.columns)
        found = read_collection(path, replace(options, columns=names, group=None), notes)
        if isinstance(found.inputs, Sheet) != bool(self.columns):
            kinds = ("images", "a table of features")
            raise InputError(f"{path} holds {kinds[not self.columns]}, but training had {kinds[bool(self.columns)]}.")
        if isinstance(found.inputs, Sheet):
            known = {column_key(name) for name in (*names, options.group or "")}
            if unused := [name for name in found.columns if column_key(name) not in known]:
                notes.add(path, f"columns that the model does not use: {some(unused, 50)}.")
            vectors = encode(found.inputs, list(self.columns), root, notes)
            return found, Inputs(vectors, vectors[:, 0, 0])
        if isinstance(found.inputs, ImageFiles):
            files = replace(found.inputs, each=self.each, margin=self.margin)
            return found, Inputs(files, _flat(survey(files)[1]))
        return found, Inputs(found.inputs, _flat(pixels(found.inputs, SKETCH)))

    def cells_digest(self, found: Collection) -> bytes:
        """Of a table that has text: its used cells, and what encodes them. Otherwise empty."""
        if not (texts := [column.text for column in self.columns if column.text]):
            return b""
        assert isinstance(found.inputs, Sheet)
        cells = found.inputs.cells[[found.inputs.column(column.name) for column in self.columns]]
        encoders = "".join(text.digest for text in texts).encode()
        return encoders + pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes()


def _flat(sketches: np.ndarray) -> np.ndarray:
    return sketches.reshape(len(sketches), -1)
