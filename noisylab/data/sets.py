"""The small built-in data sets, decoded into byte images of shape [N, H, W, channels]."""

import functools
from pathlib import Path

import numpy as np

from noisylab.data.dataset import DATASETS, DatasetInfo, Part, numbered


def _digits(_root: Path, train: bool) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = (np.random.default_rng(0).permutation(len(digits.target)) < 1347) == train
    return np.rint(digits.images[chosen, :, :, None] * 255 / 16).astype(np.uint8), digits.target[chosen]


def _digit_pairs(root: Path, train: bool) -> Part:
    """Two digits side by side: 100 classes with no download."""
    images, labels = _digits(root, train)
    left, right = np.random.default_rng(0).integers(len(labels), size=(2, 6000 if train else 2000))
    return np.concatenate([images[left], images[right]], axis=2), 10 * labels[left] + labels[right]


def _torchvision(kind: str, root: Path, train: bool, download: bool = False) -> Part:
    from torchvision import datasets

    if kind == "SVHN":
        svhn = datasets.SVHN(root, split="train" if train else "test", download=download)
        return svhn.data.transpose(0, 2, 3, 1), svhn.labels
    part = getattr(datasets, kind)(root, train=train, download=download)
    images = np.asarray(part.data)
    return images.reshape(*images.shape[:3], -1), np.asarray(part.targets)


def _download(kind: str, root: Path) -> None:
    for train in (True, False):
        _torchvision(kind, root, train, download=True)


def _from_torchvision(kind: str) -> dict:
    return {"read": functools.partial(_torchvision, kind), "download": functools.partial(_download, kind)}


_SIMILAR_DIGITS: dict[int, tuple[int, ...]] = {2: (7,), 3: (8,), 5: (6,), 6: (5,)}
_DIGIT_MAPS: dict = {"confusions": _SIMILAR_DIGITS, "original_confusions": _SIMILAR_DIGITS | {7: (1,)}}
_SIMILAR_CLOTHES: dict[int, tuple[int, ...]] = {0: (6,), 2: (4,), 5: (7,)}
_SIMILAR_THINGS: dict[int, tuple[int, ...]] = {9: (1,), 2: (0,), 4: (7,), 3: (5,), 5: (3,)}
_IDX_FILES = "/raw/{train,t10k}-{images-idx3,labels-idx1}-ubyte (four files, unzipped)"
_CIFAR100_SUPERCLASSES = [
    tuple(map(int, members.split()))
    for members in (
        "4 30 55 72 95", "1 32 67 73 91", "54 62 70 82 92", "9 10 16 28 61", "0 51 53 57 83",
        "22 39 40 86 87", "5 20 25 84 94", "6 7 14 18 24", "3 42 43 88 97", "12 17 37 68 76",
        "23 33 49 60 71", "15 19 21 31 38", "34 63 64 66 75", "26 45 77 79 99", "2 11 35 46 98",
        "27 29 44 78 93", "36 50 65 74 80", "47 52 56 59 96", "8 13 48 58 90", "41 69 81 85 89",
    )
]  # fmt: skip

DATASETS["digits"] = DatasetInfo(numbered(10), "mlp", read=_digits, **_DIGIT_MAPS)
DATASETS["digit-pairs"] = DatasetInfo(numbered(100), "mlp", read=_digit_pairs)
DATASETS["mnist"] = DatasetInfo(
    **_from_torchvision("MNIST"),
    class_names=numbered(10),
    model="cnn",
    extent=(60_000, 10_000, (28, 28, 1)),
    **_DIGIT_MAPS,
    files="MNIST" + _IDX_FILES,
)
DATASETS["fashion-mnist"] = DatasetInfo(
    **_from_torchvision("FashionMNIST"),
    class_names=("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"),
    model="resnet18",
    extent=(60_000, 10_000, (28, 28, 1)),
    confusions=_SIMILAR_CLOTHES,
    original_confusions=_SIMILAR_CLOTHES | {7: (5,)},
    files="FashionMNIST" + _IDX_FILES,
)
DATASETS["svhn"] = DatasetInfo(
    **_from_torchvision("SVHN"),
    class_names=numbered(10),
    model="resnet34",
    scoring_model="resnet18",
    extent=(73_257, 26_032, (32, 32, 3)),
    augment="crop",  # a mirrored digit is another symbol
    **_DIGIT_MAPS,
    files="train_32x32.mat and test_32x32.mat",
)
DATASETS["cifar10"] = DatasetInfo(
    **_from_torchvision("CIFAR10"),
    class_names=("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
    model="resnet34",
    scoring_model="resnet18",
    augment="flip-crop",
    extent=(50_000, 10_000, (32, 32, 3)),
    confusions=_SIMILAR_THINGS,
    original_confusions=_SIMILAR_THINGS,
    files="cifar-10-batches-py/ (unpacked from cifar-10-python.tar.gz)",
)
DATASETS["cifar100"] = DatasetInfo(
    **_from_torchvision("CIFAR100"),
    class_names=numbered(100),
    model="resnet50",
    scoring_model="resnet18",
    augment="flip-crop",
    extent=(50_000, 10_000, (32, 32, 3)),
    confusions={c: tuple(k for k in group if k != c) for group in _CIFAR100_SUPERCLASSES for c in group},
    original_confusions={c: (5 * (c // 5) + (c + 1) % 5,) for c in range(100)},
    files="cifar-100-python/ (unpacked from cifar-100-python.tar.gz)",
)
