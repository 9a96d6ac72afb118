"""The data of one call or study: each set is read once, and each split made once."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from noisylab.data.dataset import DATASETS, Dataset, DatasetInfo, DatasetRef, fetch
from noisylab.data.features import encode_here, features_of
from noisylab.data.noise import Noise
from noisylab.data.options import DataOptions
from noisylab.data.splits import Splits, choose_examples, split
from noisylab.errors import InputError
from noisylab.inputs.images import MAX_SIDE, ImageFiles

KEPT_SPLITS = 5  # a worker cycles through a study's seeds


class DataStore:
    """A study's driver fills one, and sends it to the workers."""

    def __init__(self, *datasets: Dataset) -> None:
        self.datasets = {dataset.ref: dataset for dataset in datasets}
        self.encode: Callable[..., Iterator[np.ndarray]] = encode_here  # or on a cluster's workers
        self._splits: dict[tuple, Splits] = {}
        self._digests: dict[tuple, str] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DataStore, tuple(self.datasets.values())

    def info(self, ref: DatasetRef) -> DatasetInfo:
        """A built-in set is not read for this."""
        return DATASETS[ref.name] if ref.name in DATASETS else self.load(ref).info

    def load(self, ref: DatasetRef) -> Dataset:
        if ref not in self.datasets:
            self.datasets[ref] = _read_built_in(ref) if ref.name in DATASETS else _read_users(ref)
        return self.datasets[ref]

    def splits(self, data: DataOptions, noise: Noise, seed: int, device: str = "auto") -> Splits:
        """Frozen features that are missing are computed on that device."""
        key = data, type(noise), noise.model_dump_json(), seed
        if key not in self._splits:
            self._splits[key] = split(self.load(data.ref), data, noise, seed, functools.partial(self.encode, device))
        if len(self._splits) > KEPT_SPLITS:
            del self._splits[next(iter(self._splits))]
        return self._splits[key]

    def digest(self, data: DataOptions, noise: Noise) -> str:
        """Of all that a trial reads. This is also where missing data and impossible sizes are refused."""
        if (key := (data, type(noise), noise.model_dump_json())) not in self._digests:
            dataset = self.load(data.ref)
            choose_examples(dataset, data, seed=0)
            labelled = hashlib.sha256(dataset.digest.encode() + noise.stored_labels(dataset)).hexdigest()
            self._digests[key] = labelled + (features_of(dataset, data.features).digest if data.features else "")
        return self._digests[key]


def _read_users(ref: DatasetRef) -> Dataset:
    from noisylab.data.user_data import read_user_data  # it needs pandas, which a worker need not import

    return read_user_data(ref).dataset


def _read_built_in(ref: DatasetRef) -> Dataset:
    info, root = DATASETS[ref.name], ref.root
    assert info.read
    try:
        parts = [info.read(root, train) for train in (True, False)]
    except RuntimeError, OSError:  # how torchvision reports missing files
        if info.download is None:
            raise InputError(
                f"{ref.name} is not in {root}, and only its authors give it out. "
                f"Put {info.files} in that folder, or set data.root to the folder that has it."
            ) from None
        fetch(ref.name, info.files, root, info.download)
        parts = [info.read(root, train) for train in (True, False)]
    arrays, names = [], hashlib.sha256()
    for images, labels in parts:
        if isinstance(images, ImageFiles):  # a published set is known by its file names; reading it all takes hours
            names.update(b"".join(path.rpartition(b"/")[2] for path in images.paths))
            if len(images) and not (first := Path(os.fsdecode(images.paths[0]))).is_file():
                raise InputError(f"{ref.name} lists {first}, which does not exist. Unpack its images too.")
            images = images.for_side(ref.image_size or MAX_SIDE)
        arrays += [images if info.form == "files" else np.ascontiguousarray(images), np.asarray(labels, np.int64)]
    info = replace(info, read=None, source=None)  # the arrays travel without the plugin's code
    return Dataset(ref, info, *arrays, files_digest=names.hexdigest() if info.form == "files" else "")  # type: ignore[arg-type, misc]
