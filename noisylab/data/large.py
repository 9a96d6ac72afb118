"""The large sets whose labels are noisy by nature. Their images stay on disk."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from noisylab.data.dataset import DATASETS, DatasetInfo, Part, numbered
from noisylab.errors import InputError
from noisylab.files import read_json
from noisylab.inputs.images import ImageFiles

CLOTHES = "T-Shirt Shirt Knitwear Chiffon Sweater Hoodie Windbreaker Jacket Downcoat Suit Shawl Dress Vest Underwear"


def _food_list(root: Path, split: str) -> dict[str, list[str]]:
    path = root / "food-101" / "meta" / f"{split}.json"
    if (listed := read_json(path)) is None:
        raise FileNotFoundError(path)
    return listed


def _by_food_name(root: Path, folder: Path, files: Sequence[str]) -> Part:
    """Food-101N lists the same classes in another order and spelling, so only names can pair the two."""
    classes = {name.lower(): label for label, name in enumerate(sorted(_food_list(root, "test")))}
    try:
        labels = [classes[file.partition("/")[0].lower()] for file in files]
    except KeyError as name:
        raise InputError(f"{folder} has the class {name}, which Food-101 does not.") from None
    return ImageFiles.at(f"{folder}/{file}" for file in files), np.array(labels)


def _food101(root: Path, train: bool) -> Part:
    files = [f"{file}.jpg" for files in _food_list(root, "train" if train else "test").values() for file in files]
    return _by_food_name(root, root / "food-101" / "images", files)


def _food101n(root: Path, train: bool) -> Part:
    if not train:
        return _food101(root, train)
    folder = root / "Food-101N_release"
    return _by_food_name(root, folder / "images", _lines(folder / "meta" / "imagelist.tsv")[1:])


def _download_food101(root: Path) -> None:
    from torchvision.datasets import Food101

    Food101(root, download=True)


def _clothing1m(root: Path, train: bool) -> Part:
    folder = next((path for path in root.glob("*") if path.name.lower() == "clothing1m"), root)
    lists = folder / "annotations" if (folder / "annotations").is_dir() else folder
    kind, split = ("noisy", "train") if train else ("clean", "test")

    def key(name: str) -> str:
        return name.removeprefix("images/")

    pairs = (line.rsplit(maxsplit=1) for line in _lines(lists / f"{kind}_label_kv.txt"))
    labels = {key(name): int(label) for name, label in pairs}
    keys = [key(name) for name in _lines(lists / f"{kind}_{split}_key_list.txt")]
    if unlabelled := next((name for name in keys if name not in labels), None):
        raise InputError(f"{lists / f'{kind}_label_kv.txt'} has no label for {unlabelled}.")
    images = folder / "images" if (folder / "images").is_dir() else folder
    return ImageFiles.at(f"{images}/{name}" for name in keys), np.array([labels[name] for name in keys])


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


_ON_DISK: dict = {"model": "pretrained", "scoring_model": "pretrained", "augment": "flip-crop"}
_ON_DISK |= {"form": "files", "clean": False}
DATASETS["food101"] = DatasetInfo(
    numbered(101),
    **_ON_DISK,
    read=_food101,
    download=_download_food101,
    files="food-101/ (unpacked from food-101.tar.gz)",
)
DATASETS["food101n"] = DatasetInfo(
    numbered(101), **_ON_DISK, read=_food101n, files="Food-101N_release/ and, for its test set, food-101/"
)
DATASETS["clothing1m"] = DatasetInfo(
    tuple(CLOTHES.split()), **_ON_DISK, read=_clothing1m, files="clothing1m/ with images/ and the label and key lists"
)
