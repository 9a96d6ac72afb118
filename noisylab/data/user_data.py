"""From a user's files to a data set."""

import functools
import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.console import working
from noisylab.data.columns import UNSEEN
from noisylab.data.copies import exact_copies, first_of, joined, near_copies, without_repeats
from noisylab.data.dataset import Dataset, DatasetInfo, DatasetRef
from noisylab.data.layout import Inputs, Layout
from noisylab.errors import InputError
from noisylab.inputs.collection import Collection, ReadOptions, read_collection
from noisylab.inputs.folders import split_folders
from noisylab.inputs.given import Given, read_given
from noisylab.inputs.images import ImageFiles, Images, fingerprints, pixels
from noisylab.inputs.labels import without_markers
from noisylab.inputs.names import UNLABELLED, codes_of
from noisylab.inputs.notes import Notes, some


@dataclass(frozen=True)
class TestSet:
    ids: pd.Series
    inputs: Inputs
    labels: np.ndarray
    cells_digest: bytes


@dataclass(frozen=True)
class UserDataset:
    """A user's data with all its rows. The data set has those with a label."""

    dataset: Dataset
    layout: Layout
    source: Collection
    inputs: Images
    given: Given
    stand_ins: np.ndarray  # for each row, the one that is in the data set for it: itself, or an exact copy
    copies: np.ndarray  # a number per row, which its exact and near copies share
    test_copies: pd.DataFrame  # the `row` of which a test example is a copy, and its `test_id`
    notes: Notes

    @property
    def labels(self) -> np.ndarray:
        return self.given.labels

    @property
    def rows(self) -> np.ndarray:
        """Those of the data set."""
        return np.flatnonzero(_is_used(self.labels, self.stand_ins))

    @property
    def ids(self) -> pd.Series:
        return self.source.ids

    @functools.cached_property
    def training_digest(self) -> str:
        """Of the examples and their labels, whichever test set stands beside them."""
        digest = hashlib.sha256(self.labels.data)
        if isinstance(self.inputs, ImageFiles):
            digest.update(b"".join(fingerprints(self.inputs)))
        else:
            digest.update(self.layout.cells_digest(self.source) or self.inputs.data)
        return digest.hexdigest()


def read_source(ref: DatasetRef, notes: Notes) -> tuple[Collection, Given, Path | None]:
    """The examples and their labels, before any features; and the test set's path."""
    train, test = split_folders(Path(ref.name), notes)
    found = read_collection(train, replace(_options(ref), labels=not ref.annotations or bool(ref.label_column)), notes)
    given = read_given(found, ref.unlabelled, Path(ref.annotations) if ref.annotations else None, notes)
    return found, given, Path(ref.test) if ref.test else test


def read_user_data(ref: DatasetRef) -> UserDataset:
    notes = Notes()
    with working("reading the data"):
        found, given, test_path = read_source(ref, notes)
    labelled = _labelled(found, given.labels, notes)
    layout, inputs = Layout.learn(found, labelled, ref, notes)
    stand_ins = _stand_ins(inputs.images, given, ref)
    used = _is_used(given.labels, stand_ins)
    train = (inputs.images, given.labels) if used.all() else (inputs.images[used], given.labels[used])
    if rare := [name for name, size in zip(given.names, np.bincount(train[1]), strict=False) if size == 1]:
        notes.add(found.path, f"classes with one example, too few to learn: {some(rare)}.")
    test = TestSet(found.ids[:0], Inputs(inputs.images[:0], inputs.sketches[:0]), given.labels[:0], b"")
    test = _test(test_path, layout, ref, given.names, notes) if test_path else test

    with working("looking for copies"):
        copies = near_copies(inputs.sketches) if ref.copies != "apart" else stand_ins
        test_copies = _test_copies(inputs, test, ref)
    _note_copies(found, copies, given.labels, test_copies, notes)
    files = [part for part in (train[0], test.inputs.images) if isinstance(part, ImageFiles)]
    files_digest = hashlib.sha256(b"".join(mark for part in files for mark in fingerprints(part))).hexdigest()
    cells = layout.cells_digest(found)
    dataset = Dataset(
        ref,
        _info(given.names, layout, inputs.images),
        train[0],
        train[1],
        test.inputs.images,
        test.labels,
        files_digest,
        _groups(copies, found.groups, used),
        hashlib.sha256(cells + used.tobytes() + test.cells_digest).hexdigest() if cells else "",
    )
    return UserDataset(dataset, layout, found, inputs.images, given, stand_ins, copies, test_copies, notes)


def _options(ref: DatasetRef) -> ReadOptions:
    return ReadOptions(ref.label_column, ref.ignore, ref.keep, ref.unlabelled, ref.group)


def _labelled(found: Collection, labels: np.ndarray, notes: Notes) -> np.ndarray:
    if not (has_label := labels != UNLABELLED).all():
        count, shown = (~has_label).sum(), some(found.ids[~has_label])
        notes.add(found.path, f"{count:,} examples have no label, and train and score nothing: ids {shown}.")
    return has_label


def _stand_ins(images: Images, given: Given, ref: DatasetRef) -> np.ndarray:
    if ref.copies != "once" or given.votes:  # each copy has its own votes
        return np.arange(len(images))
    if isinstance(images, ImageFiles):
        return without_repeats(pd.factorize(np.array(fingerprints(images), object))[0], given.labels)
    return without_repeats(exact_copies(images.reshape(len(images), -1)), given.labels)


def _is_used(labels: np.ndarray, stand_ins: np.ndarray) -> np.ndarray:
    return (labels != UNLABELLED) & (stand_ins == np.arange(len(labels)))


def _test(path: Path, layout: Layout, ref: DatasetRef, names: tuple[str, ...], notes: Notes) -> TestSet:
    found, inputs = layout.read(path, _options(ref), ref.root, notes)
    assert found.labels is not None
    given = without_markers(found.labels, ref.unlabelled or ("none" if "-1" in names else "-1"), path, notes)
    if ((labels := codes_of(given, names, UNSEEN)) == UNSEEN).any():
        raise InputError(
            f"{path} has classes that the training data lacks: {some(found.labels[labels == UNSEEN].unique())}."
        )
    images = inputs.images if isinstance(inputs.images, ImageFiles) else pixels(inputs.images, layout.each)
    kept = _labelled(found, labels, notes)
    cells = layout.cells_digest(found) + kept.tobytes()
    return TestSet(found.ids[kept], Inputs(images[kept], inputs.sketches[kept]), labels[kept], cells)


def _groups(copies: np.ndarray, named: pd.Series | None, used: np.ndarray) -> np.ndarray | None:
    """Of the used rows; None if each is on its own. A row with an empty group is in none."""
    if named is not None:
        rows = np.flatnonzero(named != "")
        copies = joined(copies, (rows, rows[first_of(codes_of(named.iloc[rows], tuple(named.unique())))]))
    groups = pd.factorize(copies[used])[0]
    return groups if groups.max() + 1 < len(groups) else None


def _test_copies(inputs: Inputs, test: TestSet, ref: DatasetRef) -> pd.DataFrame:
    """A search of its own, so that the test set has no say in the groups."""
    rows, first = len(inputs.sketches), np.zeros(0, int)
    if len(test.labels) and ref.copies != "apart":
        first = first_of(near_copies(np.concatenate([inputs.sketches, test.inputs.sketches])))[rows:]
    places = np.flatnonzero(first < rows)
    return pd.DataFrame({"row": first[places], "test_id": test.ids.iloc[places].to_numpy()})


def _note_copies(
    found: Collection, copies: np.ndarray, labels: np.ndarray, in_test: pd.DataFrame, notes: Notes
) -> None:
    if repeats := len(copies) - len(np.unique(copies)):
        notes.add(found.path, f"{repeats:,} examples are exact or near copies of others. No split parts them.")
    if len(disputed := np.flatnonzero(have_several_labels(copies, labels))):
        notes.add(
            found.path, f"{len(disputed):,} copies disagree on their label: ids {some(found.ids.iloc[disputed])}."
        )
    if len(in_test):
        said = f"{len(in_test):,} test examples are copies of training ones, which flatters the test accuracy"
        notes.add(found.path, f"{said}: test ids {some(in_test.test_id)}.")


def have_several_labels(copies: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return pd.Series(labels).mask(labels == UNLABELLED).groupby(copies).transform("nunique").to_numpy() > 1


def _info(names: tuple[str, ...], layout: Layout, inputs: Images) -> DatasetInfo:
    if layout.columns:
        return DatasetInfo(names, "mlp", form="vectors", clean=False)
    # Small images may be digits or letters, which a mirror would change.
    model, augment = ("pretrained", "flip-crop") if min(layout.each[:2]) > 64 else ("cnn", "none")
    return DatasetInfo(
        names, model, "cnn", augment, "files" if isinstance(inputs, ImageFiles) else "pixels", clean=False
    )
