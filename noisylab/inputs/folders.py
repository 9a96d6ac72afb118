"""Finding image files: by walking a folder, or from a list of them."""

import os
from pathlib import Path

import pandas as pd

from noisylab.errors import InputError
from noisylab.inputs.images import SUFFIXES, ImageFiles
from noisylab.inputs.names import folded
from noisylab.inputs.notes import Notes, some
from noisylab.inputs.sheets import Sheet

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
SPLITS = {"train", "training", "val", "valid", "validation", "dev", "test", "testing"}


def walk_images(folder: Path, by_class: bool, notes: Notes) -> list[str]:
    """The images' paths within the folder, in an order that no spelling and no file system changes."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    images, others, seen = list[str](), list[str](), set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            raise InputError(f"{parent} is a link to a folder that was read already.")
        seen.add(real)
        folders[:] = filter(_is_visible, folders)
        within = Path(parent).relative_to(folder)
        for name in filter(_is_visible, files):
            (images if name.lower().endswith(SUFFIXES) else others).append("/".join([*within.parts, name]))
    classes = {name.partition("/")[0] for name in images if "/" in name}
    if not images or (by_class and not classes):
        hint = f" If {some(others, 3)} holds the data or its labels, give that file." if others else ""
        raise InputError(f"{folder} has no {'folder per class with images' if by_class else 'images'}.{hint}")
    if by_class and len(splits := {name for name in classes if name.lower() in SPLITS}) >= min(2, len(classes)):
        raise InputError(
            f"{folder} holds the splits {some(sorted(splits))}, not classes. "
            "Give the training folder as the data, and the test folder as data.test."
        )
    if others:
        notes.add(folder, f"files that are not images are passed over: {some(sorted(others))}.")
    present = {entry.name for entry in os.scandir(folder) if entry.is_dir() and _is_visible(entry.name)}
    if by_class and (empty := present - classes):
        notes.add(folder, f"folders without images are no classes: {some(sorted(empty))}.")
    order = {name: folded(name) for name in classes}
    return sorted(
        images, key=lambda name: (order.get(name.partition("/")[0], ""), name.partition("/")[2].lower(), name)
    )


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in SYSTEM_FILES


def listed_files(sheet: Sheet, column: str, has_features: bool) -> ImageFiles:
    """Paths count from the list's folder or, if more of them exist there, from the working one."""
    names = [os.path.expanduser(name.replace("\\", "/")) for name in sheet.text(column)]  # noqa: PTH111
    base = str(max(sheet.path.parent, Path.cwd(), key=lambda base: sum((base / name).is_file() for name in names[:50])))
    paths = [os.path.join(base, name) for name in names]  # noqa: PTH118  (Path takes seconds per million)
    if (missing := pd.Series([not os.path.isfile(path) for path in paths], sheet.cells.index)).any():  # noqa: PTH113
        other_way = " To train on the other columns, leave this one out with data.ignore." if has_features else ""
        raise sheet.fault(column, missing, f"is no file in {base}.{other_way}")
    return ImageFiles.at(paths)
