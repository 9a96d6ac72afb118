"""A mended copy of a folder of images, in which each lies in the folder of its class."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

from noisylab.inputs.collection import Collection
from noisylab.inputs.images import ImageFiles
from noisylab.mending.edits import Edits


def write_folder(source: Path, found: Collection, edits: Edits, out: Path) -> None:
    """`source` may hold splits, of which `found` is the training one. Nothing is at `out` until all is."""
    assert isinstance(found.inputs, ImageFiles)
    images = [Path(os.fsdecode(path)) for path in found.inputs.paths]
    left_out = {images[row] for row in (*edits.labels, *edits.dropped)}
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as scratch:
        copy = Path(scratch, "copy")
        shutil.copytree(
            source,
            copy,
            ignore=lambda folder, names: [name for name in names if Path(folder, name) in left_out],
            ignore_dangling_symlinks=True,
        )
        for row, folder in edits.cells(lambda row: images[row].relative_to(found.path).parts[0], _folder_name):
            target = copy / found.path.relative_to(source) / folder / images[row].name
            target.parent.mkdir(exist_ok=True)
            shutil.copy2(images[row], _free(target))
        copy.rename(out)


def _folder_name(name: str) -> str:
    """A class that annotators have named may be any text, and must not lead out of the folder."""
    return quote(name, safe=" ").replace(".", "%2E") if name.startswith(".") or {*name} & {*"/\\:\0"} else name


def _free(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
