"""Files that may be compressed, as their last suffix says."""

import bz2
import functools
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from noisylab.errors import InputError

GZIP = functools.partial(gzip.open, compresslevel=6)  # the gzip program's level; Python's takes several times as long
OPENERS: dict[str, Callable[..., Any]] = {".gz": GZIP, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, gzip.BadGzipFile)


def inner_suffix(path: Path) -> str:
    """`.csv` for `table.csv.gz`, and for an archive of one CSV file."""
    if path.suffix.lower() == ".zip":
        return Path(_only_member(path)).suffix.lower()
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def unpacked(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".zip":
        return zipfile.Path(path, _only_member(path)).open("rb")
    return OPENERS.get(path.suffix.lower(), open)(path, "rb")


def packed_like(path: Path, content: bytes) -> bytes:
    if path.suffix.lower() not in (".zip", *OPENERS):
        return content
    packed = io.BytesIO()
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_only_member(path), content)
    else:
        with OPENERS[path.suffix.lower()](packed, "wb") as file:
            file.write(content)
    return packed.getvalue()


def _only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "/." not in f"/{name}"]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names):,} files, not one table. Unpack it, and give the folder or file.")
    return names[0]
