"""Data from Python, saved as files: that is how it reaches workers, and how a run can be resumed."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from PIL import Image

from noisylab.errors import InputError
from noisylab.files import write_bytes
from noisylab.inputs.labels import is_one_hot
from noisylab.inputs.sheets import TEXT
from noisylab.isolation import process_restored

LABEL = "label"


@process_restored()
def save_data(X: Any, y: Any = None, *, folder: str | Path) -> Path:
    """Write inputs and labels into `folder`. Returns the path to give as `data.name`.

    `X` is an array or tensor of features or images, a data frame, a list of image paths or PIL images, or a torch
    data set of (input, label) pairs. Without `y`, a data frame may hold its labels in a column.
    """
    folder = Path(folder).expanduser().absolute()
    if isinstance(X, torch.utils.data.Dataset) or (isinstance(X, list | tuple) and X and _is_object(X[0])):
        X, own = _unpack(X, folder)
        y = own if y is None else y
    X = X.toarray() if hasattr(X, "toarray") else X
    X = X if isinstance(X, pd.DataFrame) else _array(X)
    if isinstance(X, np.ndarray) and X.dtype.kind not in "biuf" and X.ndim in (1, 2):
        X = pd.DataFrame(X).infer_objects()
    labels = None if y is None else label_texts(y)
    if labels is not None and len(labels) != len(X):
        raise InputError(f"There are {len(X):,} inputs, but {len(labels):,} labels.")
    content = io.BytesIO()
    if isinstance(X, pd.DataFrame):
        _frame(X, labels).to_parquet(content)
        return _write_new(folder / "data.parquet", content.getvalue())
    np.savez(content, X=X, **{} if labels is None else {LABEL: labels.to_numpy(str)})  # type: ignore[arg-type]
    return _write_new(folder / "data.npz", content.getvalue())


def _write_new(path: Path, content: bytes) -> Path:
    """A file of that name may be the user's own, or an earlier study's data. Then this one is named by its content."""
    if path.exists() and path.read_bytes() != content:
        path = path.with_stem(f"{path.stem}-{hashlib.sha256(content).hexdigest()[:12]}")
    write_bytes(path, content)
    return path


def label_values(y: Any) -> np.ndarray:
    """A label per example. One-hot rows give their column's place, or its name in a data frame."""
    y = y.toarray() if hasattr(y, "toarray") else y
    values = y.to_numpy() if isinstance(y, pd.Series | pd.DataFrame) else _array(y, object)
    if is_one_hot(values):
        names = np.array(y.columns if isinstance(y, pd.DataFrame) else range(values.shape[1]), object)
        return np.where((values == 1).any(axis=1), names[(values == 1).argmax(axis=1)], np.array(None))
    if values.ndim not in (1, 2) or values.size != len(values):
        raise InputError(f"Give one label or one one-hot row per example, not an array of shape {values.shape}.")
    return values.ravel()


def label_texts(y: Any) -> pd.Series:
    return pd.Series(label_values(y)).map(str, na_action="ignore").astype(TEXT).fillna("")


def _array(values: Any, kind: type | None = None) -> np.ndarray:
    try:
        return values.numpy(force=True) if torch.is_tensor(values) else np.asarray(values, kind)
    except ValueError:
        raise InputError("The inputs differ in shape. Give images of mixed sizes as files or as PIL images.") from None


def _is_object(item: Any) -> bool:
    return isinstance(item, Image.Image) or torch.is_tensor(item)


def _unpack(items: Any, folder: Path) -> tuple[Any, list | None]:
    """Pictures go to disk one by one, so a large data set is never in memory."""
    inputs: list = []
    labels = []
    iterable = isinstance(items, torch.utils.data.IterableDataset)
    for place, item in enumerate(items if iterable else (items[place] for place in range(len(items)))):
        x, *rest = item if isinstance(item, tuple | list) else (item,)
        labels += [label.tolist() if hasattr(label, "tolist") else label for label in rest[:1]]
        if isinstance(x, Image.Image):
            picture = io.BytesIO()
            (x.convert("RGB") if x.mode in ("CMYK", "YCbCr") else x).save(picture, "png", exif=x.getexif())
            path = _write_new(folder / "images" / f"{place:07}.png", picture.getvalue())
        inputs.append(str(path) if isinstance(x, Image.Image) else _array(x))
    return inputs, labels or None


def _frame(frame: pd.DataFrame, labels: pd.Series | None) -> pd.DataFrame:
    frame = frame.rename(columns=str)
    if frame.columns.has_duplicates or (labels is not None and LABEL in frame.columns.str.lower()):
        raise InputError(f"The frame's columns need distinct names, and beside `y` none may be named {LABEL!r}.")
    mixed = [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]
    frame = frame.assign(**{name: frame[name].astype(object).map(str, na_action="ignore") for name in mixed})
    return frame if labels is None else frame.assign(**{LABEL: labels.to_numpy()})
