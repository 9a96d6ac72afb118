"""Label noise. Everywhere in noisylab, T[i, j] = P(observed j | clean i), and rows sum to 1."""

from collections.abc import Callable
from typing import ClassVar, Literal

import numpy as np
from scipy import special

from noisylab.data import cifar_n
from noisylab.data.dataset import Dataset, DatasetInfo
from noisylab.errors import InputError, nearest
from noisylab.mistakes import mistake_in
from noisylab.options import Options, option
from noisylab.registry import Registry


class Noise(Options):
    version: ClassVar[int] = 1  # raise it when the mathematics changes: trials then get new keys

    def check(self, name: str, info: DatasetInfo) -> None:
        """Refuse a data set that this noise is not defined for."""

    def stored_labels(self, dataset: Dataset) -> bytes:
        """Whatever the noise reads from disk, for the trial's key."""
        return b""

    def corrupt(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The observed labels of the training examples `ids`, and the class-level T."""
        raise NotImplementedError


NOISES: Registry[type[Noise]] = Registry("noise.kind")


def draw(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One label from each row of probabilities."""
    return rng.multinomial(1, rows).argmax(axis=1)


def checked_matrix(source: Callable, matrix: np.ndarray, classes: int) -> np.ndarray:
    matrix = np.asarray(matrix, dtype=np.float64)
    if matrix.shape != (classes, classes):
        raise mistake_in(source, f"T has the shape {list(matrix.shape)}, not [{classes}, {classes}].")
    if not (matrix > -1e-9).all() or not np.allclose(matrix.sum(axis=1), 1):
        raise mistake_in(source, "each row of T must hold probabilities that sum to 1. Rows are clean classes.")
    return matrix


def class_means(rows: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """The mean row of each clean class; an identity row for a class with no example."""
    sums = np.zeros((rows.shape[1], rows.shape[1]))
    np.add.at(sums, clean, rows)
    sums += np.diag(sums.sum(axis=1) == 0)
    return sums / sums.sum(axis=1, keepdims=True)


class ClassNoise(Noise):
    """Noise that depends on the clean class alone."""

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        raise NotImplementedError

    def corrupt(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        matrix = checked_matrix(self.matrix, self.matrix(dataset.info), dataset.info.classes)
        return draw(matrix[dataset.train_labels[ids]], rng), matrix


@NOISES.register("none")
class Clean(ClassNoise):
    """The labels as they are."""

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        return np.eye(info.classes)

    def corrupt(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return dataset.train_labels[ids], self.matrix(dataset.info)


@NOISES.register("symmetric")
class Symmetric(ClassNoise):
    """A label moves to any other class with equal chance (Patrini et al. 2017)."""

    rate: float = option(..., "Share of labels that change.", ge=0, le=1)

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        same = np.eye(info.classes)
        return (1 - self.rate) * same + self.rate * (1 - same) / (info.classes - 1)


@NOISES.register("uniform")
class Uniform(ClassNoise):
    """A label is redrawn from all classes, its own included: "symmetric" in DivideMix and ProMix."""

    rate: float = option(..., "Share of labels that are redrawn.", ge=0, le=1)

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        return (1 - self.rate) * np.eye(info.classes) + self.rate / info.classes


@NOISES.register("asymmetric")
class Asymmetric(ClassNoise):
    """Some classes move to a similar one, such as truck to automobile (Patrini et al. 2017)."""

    rate: float = option(..., "Share of an affected class's labels that change.", ge=0, le=1)
    pairs: Literal["bae", "original"] = option(
        "bae", "Bae et al.'s class map, or that of Patrini et al. (Fashion-MNIST: Xia et al. 2021)."
    )

    def check(self, name: str, info: DatasetInfo) -> None:
        if not info.confusions:
            raise InputError(f"noise.kind=asymmetric has no class map for {name}. Use noise.kind=pairflip.")

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        matrix = np.eye(info.classes)
        for clean, targets in (info.confusions if self.pairs == "bae" else info.original_confusions).items():
            matrix[clean, clean] = 1 - self.rate
            matrix[clean, targets] = self.rate / len(targets)
        return matrix


@NOISES.register("pairflip")
class PairFlip(ClassNoise):
    """Each class moves to the next one (Han et al. 2018)."""

    rate: float = option(..., "Share of labels that change.", ge=0, lt=0.5)

    def matrix(self, info: DatasetInfo) -> np.ndarray:
        same = np.eye(info.classes)
        return (1 - self.rate) * same + self.rate * np.roll(same, 1, axis=1)


@NOISES.register("instance")
class Instance(Noise):
    """The wrong label depends on the image, through a random projection (Xia et al. 2020)."""

    rate: float = option(..., "Centre of the per-example flip probabilities.", ge=0, le=1)
    pixel_scale: float = option(255.0, "The projection sees pixels from 0 to this value.", gt=0)

    def check(self, name: str, info: DatasetInfo) -> None:
        if info.form == "files":
            raise InputError("noise.kind=instance needs inputs that are held in memory, not image files.")

    def corrupt(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows = self.rows(dataset, ids, rng)
        return draw(rows, rng), class_means(rows, dataset.train_labels[ids])

    def rows(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each example's distribution over observed labels, [N, C]."""
        assert isinstance(dataset.train_images, np.ndarray)
        clean, classes = dataset.train_labels[ids], dataset.info.classes
        rows = np.eye(classes)[clean]
        if self.rate == 0:  # the truncated normal would still flip 8%
            return rows
        low, high = special.ndtr((np.array([0, 1]) - self.rate) / 0.1)
        flip = (self.rate + 0.1 * special.ndtri(rng.uniform(low, high, len(ids)))).clip(0, 1)
        for label in range(classes):
            projection = rng.standard_normal((dataset.train_images[0].size, classes))
            members = np.flatnonzero(clean == label)
            pixels = dataset.train_images[ids[members]].reshape(len(members), len(projection))
            scores = pixels @ projection * (self.pixel_scale / 255)
            scores[:, label] = -np.inf
            rows[members] = flip[members, None] * special.softmax(scores, axis=1)
            rows[members, label] = 1 - flip[members]
        return rows


@NOISES.register("human")
class Human(Noise):
    """Labels that crowd workers gave to CIFAR-10 and CIFAR-100 (Wei et al. 2022)."""

    labels: Literal["aggregate", "random1", "random2", "random3", "worst", "fine"] = option(
        ..., "The label set. CIFAR-100N has `fine` only."
    )

    def check(self, name: str, info: DatasetInfo) -> None:
        if (columns := cifar_n.COLUMNS.get(name)) is None:
            raise InputError(f"noise.kind=human needs data.name=cifar10 or cifar100, not {name}.")
        if self.labels not in columns:
            raise InputError(f"{name} has no noise.labels={self.labels}. {nearest('', columns)}")

    def stored_labels(self, dataset: Dataset) -> bytes:
        return cifar_n.human_labels(dataset, self.labels).tobytes()

    def corrupt(self, dataset: Dataset, ids: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        observed = cifar_n.human_labels(dataset, self.labels)[ids]
        return observed, class_means(np.eye(dataset.info.classes)[observed], dataset.train_labels[ids])
