"""From a user's files to a data set, and to the layout that later inputs must have."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from noisylab.data.dataset import Dataset, DatasetInfo, DatasetRef
from noisylab.errors import InputError
from noisylab.inputs.collection import Collection, ReadOptions, read_collection
from noisylab.inputs.columns import UNSEEN, Column, encode, learn_columns
from noisylab.inputs.images import MAX_SIDE, ImageFiles, Images, fingerprints, pixels, survey
from noisylab.inputs.labels import refuse_measurements, without_markers
from noisylab.inputs.names import UNLABELLED, class_names, codes_of
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet, column_key


class Layout(BaseModel, frozen=True):
    """How the training data became inputs."""

    each: tuple[int, ...]  # [H, W, channels] of one example
    margin: int = 0
    columns: tuple[Column, ...] = ()  # of a table

    def read(self, path: Path, options: ReadOptions, notes: Notes) -> tuple[Collection, Images]:
        """Other data of the same kind. Arrays of pixels keep their size, since a frozen model scales them itself."""
        names = tuple(column.name for column in self.columns)
        found = read_collection(path, replace(options, columns=names), notes)
        if isinstance(found.inputs, Sheet) != bool(self.columns):
            kinds = ("images", "a table of features")
            raise InputError(f"{path} holds {kinds[not self.columns]}, but training had {kinds[bool(self.columns)]}.")
        if isinstance(found.inputs, Sheet):
            known = set(map(column_key, names))
            if unused := [name for name in found.columns if column_key(name) not in known]:
                notes.add(path, f"columns that the model does not use: {some(unused, 50)}.")
            return found, encode(found.inputs, list(self.columns), notes)
        if isinstance(found.inputs, ImageFiles):
            survey(found.inputs)
            return found, replace(found.inputs, each=self.each, margin=self.margin)
        return found, found.inputs


@dataclass(frozen=True)
class UserDataset:
    """A user's data with all its rows. The data set has those with a label."""

    dataset: Dataset
    layout: Layout
    ids: pd.Series
    inputs: Images
    labels: np.ndarray  # UNLABELLED where there is none
    notes: Notes

    @property
    def training_digest(self) -> str:
        """Of the examples and their labels, whichever test set stands beside them."""
        marks = fingerprints(self.inputs) if isinstance(self.inputs, ImageFiles) else [self.inputs.data]
        digest = hashlib.sha256(self.labels.data)
        for mark in marks:
            digest.update(mark)
        return digest.hexdigest()


def read_user_data(ref: DatasetRef) -> UserDataset:
    notes, options = Notes(), ReadOptions(ref.label_column, ref.ignore, ref.keep, ref.unlabelled)
    found = read_collection(Path(ref.name), options, notes)
    assert found.labels is not None
    given = without_markers(found.labels, ref.unlabelled, found.path, notes)
    if not found.path.is_dir():
        refuse_measurements(given, found.path)
    names = class_names(given, found.path, notes)
    labels = codes_of(given, names)
    layout, inputs = _inputs(found, labels != UNLABELLED, ref.image_size, notes)
    train = _labelled(found, inputs, labels, notes)
    if rare := [name for name, size in zip(names, np.bincount(train[1]), strict=True) if size == 1]:
        notes.add(found.path, f"classes with one example, too few to learn: {some(rare)}.")
    test = _test(Path(ref.test), layout, options, names, notes) if ref.test else (inputs[:0], labels[:0])
    files = [part for part in (train[0], test[0]) if isinstance(part, ImageFiles)]
    digest = hashlib.sha256(b"".join(mark for part in files for mark in fingerprints(part))).hexdigest()
    dataset = Dataset(ref, _info(names, layout, inputs), *train, *test, digest)
    return UserDataset(dataset, layout, found.ids, inputs, labels, notes)


def _inputs(found: Collection, labelled: np.ndarray, side: int | None, notes: Notes) -> tuple[Layout, Images]:
    if isinstance(found.inputs, Sheet):
        columns, vectors = learn_columns(found.inputs, found.columns, labelled, notes)
        return Layout(each=vectors.shape[1:], columns=tuple(columns)), vectors
    if isinstance(found.inputs, ImageFiles):
        typical = min(survey(found.inputs), MAX_SIDE)
        files = found.inputs.for_side(side or typical)
        return Layout(each=files.each, margin=files.margin), files
    return Layout(each=found.inputs.shape[1:]), found.inputs


def _labelled(found: Collection, inputs: Images, labels: np.ndarray, notes: Notes) -> tuple[Images, np.ndarray]:
    if (has_label := labels != UNLABELLED).all():
        return inputs, labels
    shown = some(found.ids[~has_label])
    notes.add(found.path, f"{(~has_label).sum():,} examples have no label, and train and score nothing: ids {shown}.")
    return inputs[has_label], labels[has_label]


def _test(
    path: Path, layout: Layout, options: ReadOptions, names: tuple[str, ...], notes: Notes
) -> tuple[Images, np.ndarray]:
    found, inputs = layout.read(path, options, notes)
    assert found.labels is not None
    given = without_markers(found.labels, options.unlabelled or ("none" if "-1" in names else "-1"), path, notes)
    if ((labels := codes_of(given, names, UNSEEN)) == UNSEEN).any():
        raise InputError(
            f"{path} has classes that the training data lacks: {some(found.labels[labels == UNSEEN].unique())}."
        )
    return _labelled(found, inputs if isinstance(inputs, ImageFiles) else pixels(inputs, layout.each), labels, notes)


def _info(names: tuple[str, ...], layout: Layout, inputs: Images) -> DatasetInfo:
    if layout.columns:
        return DatasetInfo(names, "mlp", form="vectors", clean=False)
    # Small images may be digits or letters, which a mirror would change.
    model, augment = ("pretrained", "flip-crop") if min(layout.each[:2]) > 64 else ("cnn", "none")
    return DatasetInfo(
        names, model, "cnn", augment, "files" if isinstance(inputs, ImageFiles) else "pixels", clean=False
    )
