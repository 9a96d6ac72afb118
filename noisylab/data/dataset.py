"""What a data set is: where it comes from, what is known of it, and its content."""

import contextlib
import functools
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from filelock import FileLock

from noisylab.data.sources import DataSource, facts_of
from noisylab.errors import InputError
from noisylab.inputs.images import ImageFiles, Images
from noisylab.registry import Registry

Part = tuple[Images, np.ndarray]  # images, labels


class DatasetRef(NamedTuple):
    """The `data.*` options that decide what is read."""

    name: str  # a built-in set's, or an absolute path
    root: Path
    test: str | None = None
    label_column: str | None = None
    ignore: str | None = None
    keep: str | None = None
    unlabelled: str | None = None
    image_size: int | None = None
    annotations: str | None = None
    group: str | None = None
    copies: str = "together"
    columns: str = "all"
    text_encoder: str = "auto"


@dataclass(frozen=True)
class DatasetInfo:
    """What a config needs to know of a data set. For a built-in one, that is known without reading it."""

    class_names: tuple[str, ...]
    model: str  # the default backbone: the papers' own for their sets
    scoring_model: str = "mlp"  # the least that gives features good enough to estimate T from
    augment: str = "none"
    form: Literal["pixels", "files", "vectors"] = "pixels"
    clean: bool = True  # whether its training labels are known to be right
    confusions: dict[int, tuple[int, ...]] = field(default_factory=dict)  # asymmetric noise: class -> targets
    original_confusions: dict[int, tuple[int, ...]] = field(default_factory=dict)  # as the map's authors had it
    read: Callable[[Path, bool], Part] | None = None  # (root, train)
    download: Callable[[Path], object] | None = None
    files: str = ""  # what must lie under data.root
    extent: tuple[int, int, tuple[int, ...]] | None = None  # training and test images, and their shape, if published
    source: type[DataSource] | None = None  # of a plugin's set

    @property
    def classes(self) -> int:
        return len(self.class_names)


class Datasets(Registry[DatasetInfo]):
    def entry_for(self, kind: type[DataSource]) -> DatasetInfo:
        return DatasetInfo(**facts_of(kind))


DATASETS = Datasets("data.name")


@dataclass(frozen=True)
class Features:
    """A frozen model's view of a data set. Rows are filled in as trials need them."""

    digest: str  # of the model's weights
    parts: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)  # vectors, and which are there


@dataclass(frozen=True, eq=False)
class Dataset:
    ref: DatasetRef
    info: DatasetInfo
    train_images: Images  # [N, H, W, channels] of bytes; vectors are [N, 1, 1, D] of floats
    train_labels: np.ndarray
    test_images: Images
    test_labels: np.ndarray
    files_digest: str = ""  # of the image files, which are not in memory
    groups: np.ndarray | None = None  # a number per training example; no split parts those that share one
    # Stands for the vectors of texts, whose last digits depend on the machine.
    cells_digest: str = ""
    # These two are filled on the driver, and reach the workers with the rest.
    human_labels: dict[str, np.ndarray] = field(default_factory=dict)
    features: dict[str, Features] = field(default_factory=dict)  # by checkpoint

    @functools.cached_property
    def digest(self) -> str:
        digest = hashlib.sha256((self.files_digest + self.cells_digest).encode())
        for images, labels in ((self.train_images, self.train_labels), (self.test_images, self.test_labels)):
            is_counted = isinstance(images, ImageFiles) or self.cells_digest
            digest.update(repr(images.shape).encode() if is_counted else images.data)  # type: ignore[union-attr]
            digest.update(labels.data)
        digest.update(b"" if self.groups is None else self.groups.data)
        return digest.hexdigest()


def numbered(classes: int) -> tuple[str, ...]:
    return tuple(map(str, range(classes)))


def fetch(what: str, files: str, root: Path, download: Callable[[Path], object]) -> None:
    try:
        root.mkdir(parents=True, exist_ok=True)
        # torchvision prints each mirror that fails; the message below covers them all.
        with FileLock(root / ".download.lock"), contextlib.redirect_stdout(io.StringIO()):
            download(root)
    except (RuntimeError, OSError) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(
            f"{what} is not in {root}, and downloading it failed ({cause}). "
            f"Put {files} in that folder, or set data.root to the folder that has it."
        ) from None
