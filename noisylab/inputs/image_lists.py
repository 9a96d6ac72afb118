"""Tables that list images: by their paths, by their ids, or by the addresses that a labelling tool gave them."""

import os
import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from noisylab.inputs.folders import is_visible
from noisylab.inputs.images import SUFFIXES, ImageFiles
from noisylab.inputs.sheets import Sheet, column_key

IMAGE_COLUMN = r"(image|img|photo|picture|file)_?(id|name)?"
DEPTH = 3  # of the folders beside a list that are searched, as in images/train/cats
UPLOADED = r"^[0-9a-f]{8}-"  # Label Studio puts this before a file's name


def names_images(sheet: Sheet, column: str) -> bool:
    cells = sheet.cells[column].iloc[:100].to_numpy()
    return sum(str(cell).lower().endswith(SUFFIXES) for cell in cells) > len(cells) / 2


def column_of_image_ids(sheet: Sheet, ids: list[str], others: list[str]) -> str | None:
    """One whose cells are the names of images beside the list. Beside features, its name must say so."""
    named = [name for name in (*ids, *others) if re.fullmatch(IMAGE_COLUMN, column_key(name))]
    candidates = named or ([*ids, *others] if not others or len(ids) + len(others) == 1 else [])
    index = _images_beside(sheet.path) if candidates else {}
    return next((name for name in candidates if sheet.text(name)[:100].str.lower().isin(index).mean() > 0.5), None)


def listed_files(sheet: Sheet, column: str, has_features: bool) -> ImageFiles:
    """Paths count from the list's folder or, if more of them exist there, from the working one.

    Where none of the first exists, the images are looked up by name beside the list.
    """
    names = [os.path.expanduser(name.replace("\\", "/")) for name in sheet.text(column)]  # noqa: PTH111
    base = str(max(sheet.path.parent, Path.cwd(), key=lambda base: sum((base / name).is_file() for name in names[:50])))
    paths = [os.path.join(base, name) for name in names]  # noqa: PTH118  (Path takes seconds per million)
    if not any(map(os.path.isfile, paths[:50])):
        paths = _looked_up(sheet, column, names)
    if (missing := pd.Series([not os.path.isfile(path) for path in paths], sheet.cells.index)).any():  # noqa: PTH113
        other_way = " To train on the other columns, leave this one out with data.ignore." if has_features else ""
        raise sheet.fault(column, missing, f"is no file in {base}.{other_way}")
    return ImageFiles.at(paths)


def _looked_up(sheet: Sheet, column: str, names: list[str]) -> list[str]:
    index, words = _images_beside(sheet.path), set(re.findall("[a-z]+", sheet.path.name.lower()))

    def matches(name: str) -> list[str]:
        *folders, last = re.split("[/=]", unquote(name).lower())
        found = index.get(last) or index.get(re.sub(UPLOADED, "", last)) or []
        # Of images with one name, `train.csv` means that in `train/`.
        for hints in (set(folders), words) if len(found) > 1 else ():
            found = [path for path in found if hints & _folders_of(path, sheet.path.parent)] or found
        return found

    found = pd.Series([matches(name) for name in names], sheet.cells.index)
    if (doubtful := found.map(len) > 1).any():
        raise sheet.fault(column, doubtful, f"may be {' or '.join(found[doubtful.idxmax()][:2])}. Give its path.")
    return [paths[0] if paths else "" for paths in found]


def _folders_of(path: str, base: Path) -> set[str]:
    return set(re.findall(r"[^\W_]+", str(Path(path).parent.relative_to(base)).lower()))


def _images_beside(listing: Path) -> dict[str, list[str]]:
    """Their paths, by their names in lower case, with and without the suffix."""
    index = defaultdict(list)
    for parent, folders, files in os.walk(listing.parent, followlinks=True):
        is_deepest = len(Path(parent).relative_to(listing.parent).parts) == DEPTH
        is_fit = "fit.json" in files  # its report has pictures that are named by their rows
        folders[:] = [] if is_deepest or is_fit else sorted(filter(is_visible, folders))
        for name in filter(is_visible, files):
            if name.lower().endswith(SUFFIXES):
                for key in (name.lower(), name.lower().rpartition(".")[0]):
                    index[key].append(f"{parent}/{name}")
    return dict(index)
