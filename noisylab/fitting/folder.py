"""The folder of a fit. It is never taken from other data, and never loses what its user has edited."""

import hashlib
import itertools
import logging
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from noisylab.data.dataset import DatasetRef
from noisylab.errors import InputError
from noisylab.files import write_json, write_text
from noisylab.inputs.given import Given

ISSUES = "label_issues.csv"
FIGURES = ["method", "final_method", "learners", "noise_rate", "noise_range"]
FIGURES += ["held_out_accuracy", "majority_accuracy", "test_accuracy"]
READING = ("name", "label_column", "ignore", "keep", "unlabelled", "annotations", "group")
logger = logging.getLogger(__name__)


class Source(BaseModel):
    """Which data was fitted, and how it was read."""

    options: dict[str, Any]
    mark: str  # of the examples in their order, and their labels

    @classmethod
    def of(cls, ref: DatasetRef, keys: np.ndarray, given: Given) -> Source:
        return cls(options={name: getattr(ref, name) for name in READING}, mark=cls.mark_of(keys, given))

    @staticmethod
    def mark_of(keys: np.ndarray, given: Given) -> str:
        """With a letter first, so that no spreadsheet takes it for a number."""
        content = keys.tobytes() + given.labels.tobytes() + "\n".join(given.names).encode()
        return "x" + hashlib.sha256(content).hexdigest()[:12]

    def ref(self, path: Path) -> DatasetRef:
        return DatasetRef(root=Path(), **self.options)._replace(name=str(path))


class StoredFit(BaseModel, extra="forbid"):
    """`fit.json`, which is also the mark that makes a folder ours."""

    data: str = Field(pattern="^[0-9a-f]{64}$")  # a digest of the examples and their labels
    method: str | None = None
    final_method: str | None = None
    learners: list[str] | None = None
    noise_rate: float | None = None
    noise_range: tuple[float, float] | None = None
    held_out_accuracy: float | None = None
    majority_accuracy: float | None = None
    test_accuracy: float | None = None
    matrix: list[list[float]] | None = None
    issues: str | None = None  # a digest of the list as we wrote it
    source: Source | None = None


def _stored(folder: Path) -> StoredFit | None:
    try:
        return StoredFit.model_validate_json((folder / "fit.json").read_bytes())
    except OSError, ValidationError:
        return None


def read_fit(folder: Path) -> StoredFit:
    if (stored := _stored(folder)) is None:
        raise InputError(f"{folder} has no readable fit.json. Give the folder that `noisylab fit` wrote.")
    return stored


def check_free(folder: Path, data: Path | None = None) -> None:
    if data and data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{folder} lies inside the data, where it would be read as a class. Choose another --out.")
    in_use = folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*"))
    if in_use and not _stored(folder):
        raise InputError(f"{folder} is in use for something that is not a fit. Choose another --out.")


def claim(folder: Path, data_digest: str) -> None:
    if (stored := _stored(folder)) is None:
        write_json(folder / "fit.json", {"data": data_digest})
    elif stored.data != data_digest:
        raise InputError(f"{folder} holds a fit of other data, or of other labels. Choose another --out.")


def write_issues(folder: Path, text: str, summary: dict[str, Any]) -> None:
    """People mark up this list as they go through it, so a changed one is moved aside."""
    stored, path = _stored(folder), folder / ISSUES
    assert stored is not None
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() != stored.issues:
        names = (path.with_stem(f"{path.stem}.edited{number}") for number in itertools.count(1))
        logger.warning("Note: your edited list is now %s.", path.rename(next(n for n in names if not n.exists())))
    write_text(path, text)
    finished = StoredFit(data=stored.data, issues=hashlib.sha256(text.encode()).hexdigest(), **summary)
    write_json(folder / "fit.json", finished.model_dump())
