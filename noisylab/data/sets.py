"""The built-in data sets, decoded once per process into byte images of shape [N, H, W, channels]."""

import contextlib
import functools
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from filelock import FileLock

from noisylab.errors import InputError
from noisylab.registry import Registry

Part = tuple[np.ndarray, np.ndarray]  # images, labels


@dataclass(frozen=True)
class Source:
    """What is known of a data set without reading it."""

    read: Callable[[Path, bool], Part]  # (root, train)
    class_names: tuple[str, ...]
    model: str  # the papers' backbone for it
    scoring_model: str = "mlp"  # the least that gives features good enough to estimate T from
    augment: str = "none"
    confusions: dict[int, tuple[int, ...]] = field(default_factory=dict)  # asymmetric noise: class -> targets
    download: Callable[[Path], object] | None = None
    files: str = ""  # what must lie under data.root

    @property
    def classes(self) -> int:
        return len(self.class_names)


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    root: Path
    train_images: np.ndarray
    train_labels: np.ndarray
    test_images: np.ndarray
    test_labels: np.ndarray
    human_labels: dict[str, np.ndarray] = field(default_factory=dict)  # filled as they are read

    @property
    def source(self) -> Source:
        return DATASETS[self.name]

    @functools.cached_property
    def digest(self) -> str:
        digest = hashlib.sha256()
        for array in (self.train_images, self.train_labels, self.test_images, self.test_labels):
            digest.update(array.data)
        return digest.hexdigest()


LOADED: dict[tuple[str, Path], Dataset] = {}  # a study's driver fills its workers' with its own


def load(name: str, root: Path) -> Dataset:
    if (name, root) not in LOADED:
        LOADED[name, root] = _read(name, root)
    return LOADED[name, root]


def _read(name: str, root: Path) -> Dataset:
    source = DATASETS[name]
    try:
        parts = [source.read(root, train) for train in (True, False)]
    except (RuntimeError, OSError):  # how torchvision reports missing files
        if source.download is None:
            raise
        fetch(name, source.files, root, source.download)
        parts = [source.read(root, train) for train in (True, False)]
    arrays = [(np.ascontiguousarray(images), np.asarray(labels, np.int64)) for images, labels in parts]
    return Dataset(name, root, *arrays[0], *arrays[1])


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


def _digits(_root: Path, train: bool) -> Part:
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


def _from_torchvision(kind: str) -> dict:
    def download(root: Path) -> None:
        for train in (True, False):
            _torchvision(kind, root, train, download=True)

    return {"read": functools.partial(_torchvision, kind), "download": download}


def _numbered(classes: int) -> tuple[str, ...]:
    return tuple(map(str, range(classes)))


_SIMILAR_DIGITS: dict[int, tuple[int, ...]] = {2: (7,), 3: (8,), 5: (6,), 6: (5,)}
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

DATASETS: Registry[Source] = Registry("data.name")
DATASETS["digits"] = Source(_digits, _numbered(10), "mlp", confusions=_SIMILAR_DIGITS)
DATASETS["digit-pairs"] = Source(_digit_pairs, _numbered(100), "mlp")
DATASETS["mnist"] = Source(
    **_from_torchvision("MNIST"),
    class_names=_numbered(10),
    model="cnn",
    confusions=_SIMILAR_DIGITS,
    files="MNIST" + _IDX_FILES,
)
DATASETS["fashion-mnist"] = Source(
    **_from_torchvision("FashionMNIST"),
    class_names=("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "boot"),
    model="resnet18",
    confusions={0: (6,), 2: (4,), 5: (7,)},
    files="FashionMNIST" + _IDX_FILES,
)
DATASETS["svhn"] = Source(
    **_from_torchvision("SVHN"),
    class_names=_numbered(10),
    model="resnet34",
    scoring_model="resnet18",
    augment="crop",  # a mirrored digit is another symbol
    confusions=_SIMILAR_DIGITS,
    files="train_32x32.mat and test_32x32.mat",
)
DATASETS["cifar10"] = Source(
    **_from_torchvision("CIFAR10"),
    class_names=("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
    model="resnet34",
    scoring_model="resnet18",
    augment="flip-crop",
    confusions={9: (1,), 2: (0,), 4: (7,), 3: (5,), 5: (3,)},
    files="cifar-10-batches-py/ (unpacked from cifar-10-python.tar.gz)",
)
DATASETS["cifar100"] = Source(
    **_from_torchvision("CIFAR100"),
    class_names=_numbered(100),
    model="resnet50",
    scoring_model="resnet18",
    augment="flip-crop",
    confusions={c: tuple(k for k in group if k != c) for group in _CIFAR100_SUPERCLASSES for c in group},
    files="cifar-100-python/ (unpacked from cifar-100-python.tar.gz)",
)
