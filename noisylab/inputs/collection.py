"""What a user's path holds: examples with ids, and perhaps labels."""

import os
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.arrays import as_bytes
from noisylab.inputs.folders import walk_images
from noisylab.inputs.ids import id_columns, labelling_columns
from noisylab.inputs.image_lists import column_of_image_ids, listed_files, names_images
from noisylab.inputs.images import SUFFIXES, ImageFiles, Images
from noisylab.inputs.labels import LABEL_NAMES, is_one_hot, refuse_lists, twins_of_label
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import TEXT, Sheet, column_key, from_frame
from noisylab.inputs.tables import read_sheet
from noisylab.inputs.votes import refuse_votes

ARRAY_NAMES = ("x", "images", "features", "data", "inputs", "x_train", "train_images", "arr_0")
ARRAY_LABEL_NAMES = (*LABEL_NAMES, "targets", "y_train", "train_labels", "arr_1")


@dataclass(frozen=True)
class ReadOptions:
    label_column: str | None = None
    ignore: str | None = None
    keep: str | None = None
    unlabelled: str | None = None
    group: str | None = None
    labels: bool = True  # whether they must be there
    columns: tuple[str, ...] = ()  # those of a trained model, which then make the file a table of features


@dataclass(frozen=True)
class Collection:
    path: Path
    ids: pd.Series
    labels: pd.Series | None
    inputs: Images | Sheet
    columns: list[str] = field(default_factory=list)  # of a sheet, those that may be features
    sheet: Sheet | None = None  # the file's whole table, also if it lists images
    label_column: str | None = None  # or the name of the labels' array
    groups: pd.Series | None = None


def read_collection(path: Path, options: ReadOptions, notes: Notes) -> Collection:
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        return _from_folder(path, options, notes)
    if suffix in SUFFIXES:
        if options.labels:
            raise InputError(f"{path} is a single image. Give a folder that has a folder per class.")
        return Collection(path, pd.Series([path.name]), None, ImageFiles.at([path]))
    if suffix in (".npz", ".npy"):
        return _from_arrays(path, options, notes)
    names = (*([options.label_column] if options.label_column else LABEL_NAMES), *options.columns[:3])
    return _from_sheet(read_sheet(path, names, notes), options, notes)


def _from_folder(path: Path, options: ReadOptions, notes: Notes) -> Collection:
    names = walk_images(path, options.labels, notes)
    shown = [os.fsencode(name).decode(errors="replace") for name in names]
    labels = pd.Series([name.partition("/")[0] if "/" in name else "" for name in shown], dtype=TEXT)
    return Collection(path, pd.Series(shown), labels, ImageFiles.at(f"{path}/{name}" for name in names))


def _from_sheet(whole: Sheet, options: ReadOptions, notes: Notes) -> Collection:
    # A table to predict need not have the columns that training was told to leave out.
    locate = whole.find if options.columns or not options.labels else whole.column
    ignored = [locate(name) for name in _listed(options.ignore)]
    group = whole.column(options.group) if options.group else None
    sheet = replace(whole, cells=whole.cells.drop(columns=[name for name in ignored if name]))
    needed = {column_key(name) for name in options.columns}
    is_kept = {column_key(name) for name in (*options.columns, *_listed(options.keep))}
    if options.labels:
        refuse_votes(sheet)
    bookkeeping = [] if options.keep == "*" else [n for n in labelling_columns(sheet) if column_key(n) not in is_kept]
    if bookkeeping := [name for name in bookkeeping if column_key(name) != column_key(options.label_column or "")]:
        notes.add(sheet.path, f"not used, being about the labelling: {some(bookkeeping, 50)}. data.keep takes one in.")
        sheet = replace(sheet, cells=sheet.cells.drop(columns=bookkeeping))

    files = None if options.columns else next((name for name in sheet.cells if names_images(sheet, name)), None)
    ids = [name for name in id_columns(sheet) if name != files and column_key(name) not in needed]
    label = _label_column(sheet, options, files, is_export=bool(bookkeeping) and options.labels)
    ids = [name for name in ids if name != label]
    rest = [name for name in sheet.cells if name not in (label, files, group, *ids)]
    files = files or (None if options.columns else column_of_image_ids(sheet, ids, rest))
    labels = sheet.text(label) if label else None
    names = sheet.text(ids[0] if ids else files) if ids or files else pd.Series(range(len(sheet.cells)))  # type: ignore[arg-type]
    if label and options.labels:
        refuse_lists(sheet, label)
    found = Collection(sheet.path, names, labels, sheet, rest, whole, label, whole.text(group) if group else None)
    if files:
        if unused := [name for name in (*ids[1:], *rest) if name != files]:
            notes.add(sheet.path, f"the images in {files!r} are the inputs. Not used: {some(unused, 50)}.")
        return replace(found, inputs=listed_files(sheet, files, has_features=bool({*rest} - {files})), columns=[])
    if ids:
        notes.add(sheet.path, f"taken as ids, and not as features: {some(ids, 50)}.")
    if label and not options.columns and options.keep != "*":
        kept = [sheet.column(name) for name in _listed(options.keep)]
        if twins := [name for name in twins_of_label(label, rest) if name not in kept]:
            notes.add(sheet.path, f"not used, being named like labels: {some(twins, 50)}. data.keep takes one in.")
            return replace(found, columns=[name for name in rest if name not in twins])
    return found


def _listed(names: str | None) -> list[str]:
    return [name for name in (names or "").split(",") if name.strip()]


def _label_column(sheet: Sheet, options: ReadOptions, files: str | None, is_export: bool) -> str | None:
    if options.label_column:
        return (sheet.column if options.labels else sheet.find)(options.label_column)
    found = [column for column in sheet.cells if column_key(column) in LABEL_NAMES]
    found = [column for column in found if column_key(column) != "y" or not sheet.find("x")]  # a coordinate
    if not found and files and len(sheet.cells.columns) == 2:
        found = [column for column in sheet.cells if column != files]
    if not found and is_export:  # Label Studio names the column after the question
        others = [column for column in sheet.cells if column != files and column_key(column) not in ("id", "text")]
        found = others if len(others) == 1 else []
    if len(found) != 1 and options.labels:
        raise InputError(
            f"Which column of {sheet.path} holds the labels? "
            f"Give --label-column (data.label_column) one of {some(found or sheet.cells, 30)}."
        )
    return found[0] if len(found) == 1 else None


def _from_arrays(path: Path, options: ReadOptions, notes: Notes) -> Collection:
    try:
        stored = np.load(path)
        arrays = {"x": stored} if isinstance(stored, np.ndarray) else {k.lower(): v for k, v in stored.items()}
    except (ValueError, EOFError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as arrays of numbers or text: {str(error).partition('.')[0]}.") from None
    label_names = [options.label_column.lower()] if options.label_column else ARRAY_LABEL_NAMES
    x, y = (next((name for name in names if name in arrays), None) for names in (ARRAY_NAMES, label_names))
    if x is None or arrays[x].ndim not in (2, 3, 4) or arrays[x].dtype.kind not in "biuf" or not arrays[x].size:
        raise InputError(f"{path} needs an array X of numbers, [N, features] or [N, H, W(, 3)]. It has {some(arrays)}.")
    if y is None and options.labels:
        raise InputError(f"{path} has no labels. Save both arrays in one file: np.savez('data.npz', X=X, y=y).")
    inputs, labels = arrays[x], arrays[y].squeeze() if y else None
    if labels is not None and is_one_hot(labels):
        labels = np.where(labels.any(axis=1), labels.argmax(axis=1).astype(str), "")
    if labels is not None and labels.size != len(inputs):
        raise InputError(f"{path} has {len(inputs):,} inputs, but labels of shape {labels.shape}. Give one for each.")
    if unused := arrays.keys() - {x, y}:
        notes.add(path, f"arrays that are not used: {some(sorted(unused))}.")
    ids, text = pd.Series(range(len(inputs))), None
    if labels is not None:
        text = (
            pd.Series((np.char.decode(labels) if labels.dtype.kind == "S" else labels).ravel()).astype(TEXT).fillna("")
        )
    if inputs.ndim > 2:
        return Collection(path, ids, text, as_bytes(path, inputs), label_column=y)
    sheet = from_frame(path, pd.DataFrame(inputs, columns=np.arange(inputs.shape[1]) + 1, copy=False))
    if options.columns and len(options.columns) != inputs.shape[1]:
        raise InputError(f"{path} has {inputs.shape[1]} features, but the model has {len(options.columns)} columns.")
    cells = sheet.cells.set_axis(options.columns, axis=1) if options.columns else sheet.cells
    return Collection(path, ids, text, replace(sheet, cells=cells), list(cells), label_column=y)
