"""Finding the image files in a folder."""

import os
from pathlib import Path

from noisylab.errors import InputError
from noisylab.inputs.images import SUFFIXES
from noisylab.inputs.names import folded
from noisylab.inputs.notes import Notes, some

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r"}
TRAINING, TESTING = {"train", "training"}, {"test", "testing"}
SPLITS = {*TRAINING, "val", "valid", "validation", "dev", *TESTING}


def split_folders(path: Path, notes: Notes) -> tuple[Path, Path | None]:
    """The training data at a path, and the labelled test set that it holds beside them, if it is split."""
    inner = _subfolders(path) if path.is_dir() else []
    trains = [folder for folder in inner if folder.name.lower() in TRAINING]
    splits = [folder for folder in inner if folder.name.lower() in SPLITS]
    if len(trains) != 1 or len(splits) < min(2, len(inner)):  # a train may also be one class among vehicles
        return path, None
    test = next((folder for folder in splits if folder.name.lower() in TESTING and _subfolders(folder)), None)
    unread = [folder.name for folder in inner if folder not in (trains[0], test)]
    said = f"{trains[0].name!r} is the data" + (f", and {test.name!r} the test set." if test else ".")
    notes.add(path, said + (f" Not read: {some(unread)}." if unread else ""))
    return trains[0], test


def _subfolders(folder: Path) -> list[Path]:
    return sorted(Path(entry) for entry in os.scandir(folder) if entry.is_dir() and is_visible(entry.name))


def walk_images(folder: Path, by_class: bool, notes: Notes) -> list[str]:
    """The images' paths within the folder, in an order that no spelling and no file system changes."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    images, others, seen = list[str](), list[str](), set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            raise InputError(f"{parent} is a link to a folder that was read already.")
        seen.add(real)
        folders[:] = filter(is_visible, folders)
        within = Path(parent).relative_to(folder)
        for name in filter(is_visible, files):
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
    present = {inner.name for inner in _subfolders(folder)}
    if by_class and (empty := present - classes):
        notes.add(folder, f"folders without images are no classes: {some(sorted(empty))}.")
    order = {name: folded(name) for name in classes}
    return sorted(
        images, key=lambda name: (order.get(name.partition("/")[0], ""), name.partition("/")[2].lower(), name)
    )


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in SYSTEM_FILES
