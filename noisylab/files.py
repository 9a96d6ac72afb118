"""Files, local or in an object store, that are either whole or absent whenever the process dies."""

import hashlib
import io
import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast
from urllib.parse import urlparse
from urllib.request import url2pathname

from noisylab.errors import InputError


def locate(place: str | Path) -> Path:
    """A local folder, or a URI such as s3://bucket/study behind the same interface."""
    if str(place).startswith("file://"):
        place = url2pathname(urlparse(str(place)).path)
    if "://" not in str(place):
        return Path(place).expanduser().absolute()
    from upath import UPath

    try:
        # Other processes write there too, so a remembered listing would be stale.
        path = UPath(str(place), use_listings_cache=False)
        _ = path.fs
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot use {place}: {error}. For s3://, install noisylab with its `aws` extra.") from None
    return cast(Path, path)


def is_local(path: Path) -> bool:
    return isinstance(path, Path)


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    buffer = io.BytesIO()
    yield buffer
    if not is_local(path):  # an object store shows an upload only once it is whole
        path.write_bytes(buffer.getvalue())
        return
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(buffer.getvalue())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_tree(path: Path) -> None:
    if is_local(path):
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.rmdir(recursive=True)  # type: ignore[call-arg]


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    """The file's value, or None if there is no file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None


def read_user_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def replace_own_files(folder: Path, texts: Mapping[str, str]) -> None:
    """Write into a folder of the user's. A file there is replaced only if we wrote it, and nobody has edited it."""
    mark = folder / ".noisylab-files.json"
    written = (read_json(mark) if folder.is_dir() else None) or {}
    digests = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
    for name in texts:
        path = folder / name
        if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() not in (written.get(name), digests[name]):
            raise InputError(f"{path} is yours, or you have edited it. Remove it, or choose another --out.")
    for name, text in texts.items():
        write_text(folder / name, text)
    write_json(mark, written | digests)
