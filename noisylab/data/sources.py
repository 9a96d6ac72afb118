"""Data sets that a plugin defines."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from noisylab.inputs.arrays import as_bytes
from noisylab.mistakes import Mistake, describe, mistake_in


class DataSource:
    """The driver reads it once, and sends its arrays to the workers."""

    classes: ClassVar[int | Sequence[str]]  # their number, or their names
    vectors: ClassVar[bool] = False  # whether the inputs are rows of features, and not images
    model: ClassVar[str] = "mlp"  # the default backbone
    augment: ClassVar[str] = "none"  # the default of data.augment
    clean: ClassVar[bool] = True  # whether its training labels are right
    version: ClassVar[int] = 1

    def read(self, root: Path, train: bool) -> tuple[Any, Any]:
        """The training or the test set: inputs [N, D], [N, H, W] or [N, H, W, 3], and labels [N] that count from 0."""
        raise NotImplementedError


def facts_of(source: type[DataSource]) -> dict[str, Any]:
    """The fields of its `DatasetInfo`."""
    if not hasattr(source, "classes"):
        raise Mistake(f"The data set {source.__name__} needs `classes`: their number, or their names.")
    names = tuple(map(str, range(source.classes) if isinstance(source.classes, int) else source.classes))
    facts = {"class_names": names, "model": source.model, "augment": source.augment, "clean": source.clean}
    read = functools.partial(_read, source, len(names))
    return facts | {"form": "vectors" if source.vectors else "pixels", "read": read, "source": source}


def _read(source: type[DataSource], classes: int, root: Path, train: bool) -> tuple[np.ndarray, np.ndarray]:
    try:
        inputs, labels = map(np.asarray, source().read(root, train))
    except Exception as error:
        raise Mistake(describe(error, [source])) from error
    if inputs.ndim not in ((2,) if source.vectors else (3, 4)):
        wanted = "[N, D]" if source.vectors else "[N, H, W] or [N, H, W, 3]; for rows of features, set `vectors = True`"
        raise mistake_in(source.read, f"the inputs have the shape {list(inputs.shape)}, not {wanted}.")
    if labels.shape != inputs.shape[:1] or not np.isin(labels, range(classes)).all():
        raise mistake_in(source.read, f"each of the {len(inputs)} inputs needs one label from 0 to {classes - 1}.")
    if not np.isfinite(inputs).all():
        raise mistake_in(source.read, "the inputs have missing or infinite values.")
    if source.vectors:
        return inputs[:, None, None].astype(np.float32), labels
    return as_bytes(source.__name__, inputs), labels
