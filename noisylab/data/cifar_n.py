"""The labels that people gave to CIFAR's training images (CIFAR-10N and CIFAR-100N, Wei et al. 2022)."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch

from noisylab.data.dataset import Dataset, fetch
from noisylab.errors import InputError

URL = "https://raw.githubusercontent.com/UCSC-REAL/cifar-10-100n/main/data/"
FILES = {"cifar10": "CIFAR-10_human.pt", "cifar100": "CIFAR-100_human.pt"}
COLUMNS = {
    "cifar10": {
        "aggregate": "aggre_label",
        "random1": "random_label1",
        "random2": "random_label2",
        "random3": "random_label3",
        "worst": "worse_label",
    },
    "cifar100": {"fine": "noisy_label"},
}
# The files hold NumPy arrays. Allowing just these keeps loading free of arbitrary code.
_ARRAY_PARTS: list[Any] = [
    np.ndarray,
    np.dtype,
    np.dtypes.Int64DType,
    (np.empty(0).__reduce__()[0], "numpy.core.multiarray._reconstruct"),
]


def human_labels(dataset: Dataset, which: str) -> np.ndarray:
    if which not in dataset.human_labels:
        dataset.human_labels[which] = _read(dataset, which)
    return dataset.human_labels[which]


def _read(dataset: Dataset, which: str) -> np.ndarray:
    path = dataset.ref.root / FILES[dataset.ref.name]

    def download(_root: Path) -> None:
        if not path.exists():
            torch.hub.download_url_to_file(URL + path.name, str(path))

    if not path.exists():
        fetch(path.name, f"the file from {URL}{path.name}", dataset.ref.root, download)
    try:
        with torch.serialization.safe_globals(_ARRAY_PARTS):
            columns = torch.load(path, weights_only=True)
    except pickle.UnpicklingError, RuntimeError, EOFError:
        raise InputError(f"{path} is not a CIFAR-N label file. Delete it to download it again.") from None
    if not np.array_equal(columns["clean_label"], dataset.train_labels):
        raise InputError(f"{path} does not belong to the {dataset.ref.name} images beside it: clean labels differ.")
    return np.asarray(columns[COLUMNS[dataset.ref.name][which]], np.int64)
