"""From a data set, a noise and a seed to a trial's splits. The seed alone decides, so trials pair up."""

import functools
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, field_validator, model_validator
from torch import Tensor

from noisylab.data.batches import Examples
from noisylab.data.noise import Noise
from noisylab.data.sets import DATASETS, Dataset, load
from noisylab.errors import InputError
from noisylab.options import Options, option
from noisylab.seeding import numpy_stream


class DataOptions(Options):
    name: str = option("digits", "The data set.")
    root: Path = Field(
        default_factory=lambda: Path(os.environ.get("NOISYLAB_DATA", "~/.cache/noisylab")),
        validate_default=True,
        description="Where data sets are kept. Default: `$NOISYLAB_DATA`, or `~/.cache/noisylab`.",
    )
    train_size: int | None = option(None, "Use this many training examples, validation included.", ge=2)
    test_size: int | None = option(None, "Use this many test examples.", ge=1)
    val_fraction: float = option(0.1, "Share of the noisy training set held out for validation.", ge=0, lt=1)
    augment: Literal["none", "crop", "flip-crop"] = option(
        None, "Training augmentation. Default: `flip-crop` for CIFAR, `crop` for SVHN, else `none`."
    )
    standardize: bool = option(True, "Scale inputs by the training set's mean and spread, not to [0, 1].")
    imbalance: float = option(1.0, "Long tail: the largest class's size over the smallest's.", ge=1)
    perturbation: float = option(0.0, "Li et al.'s gamma: add gamma * U[0, 1] to training pixels, once.", ge=0, le=10)

    @model_validator(mode="before")
    @classmethod
    def _augment_as_the_papers_do(cls, values: dict[str, Any]) -> dict[str, Any]:
        name = str(values.get("name", "digits")).lower()
        return {"augment": DATASETS[name].augment} | values | {"name": name}

    @field_validator("root")
    @classmethod
    def _absolute(cls, root: Path) -> Path:
        return root.expanduser().absolute()  # trials run in another folder, under another home


@dataclass(frozen=True)
class TrueNoise:
    matrix: Tensor  # [C, C]; averaged over each class where the noise depends on the example
    rate: float  # share of the training labels that are wrong


@dataclass(frozen=True)
class Truth:
    """Everything that rests on clean labels. It goes to the evaluator, never to a method."""

    test: Examples
    train_labels: Tensor
    noise: TrueNoise


@dataclass(frozen=True)
class Splits:
    train: Examples
    validation: Examples
    truth: Truth


def long_tail(labels: np.ndarray, classes: int, ratio: float) -> np.ndarray:
    """The positions to keep so that class sizes fall exponentially (Cao et al. 2019)."""
    sizes = np.bincount(labels).max() * ratio ** (-np.arange(classes) / (classes - 1))
    kept = [np.flatnonzero(labels == label)[: int(size + 1e-6)] for label, size in enumerate(sizes)]
    return np.sort(np.concatenate(kept))


def _subset(total: int, size: int | None, key: str, rng: np.random.Generator) -> np.ndarray:
    if size and size > total:
        raise InputError(f"{key}={size} is more than the {total} examples that the data set has.")
    return rng.permutation(total)[:size]


def choose_examples(dataset: Dataset, data: DataOptions, seed: int) -> tuple[np.ndarray, int, np.ndarray]:
    """The training ids in random order, how many of the first are held out, and the test ids."""
    ids = _subset(len(dataset.train_labels), data.train_size, "data.train_size", numpy_stream(seed, "subset"))
    if data.imbalance > 1:
        kept = long_tail(dataset.train_labels[ids], dataset.source.classes, data.imbalance)
        ids = numpy_stream(seed, "tail").permutation(ids[kept])
    held_out = int(np.ceil(round(data.val_fraction * len(ids), 6)))
    if len(ids) - held_out < 2:
        raise InputError(
            "Fewer than 2 examples are left to train on. "
            "Raise data.train_size, or lower data.val_fraction or data.imbalance."
        )
    test_ids = _subset(len(dataset.test_labels), data.test_size, "data.test_size", numpy_stream("test"))
    return ids, held_out, test_ids


@functools.lru_cache(maxsize=5)  # a worker cycles through a study's seeds
def split(data: DataOptions, noise: Noise, seed: int) -> Splits:
    dataset = load(data.name, data.root)
    ids, held_out, test_ids = choose_examples(dataset, data, seed)
    observed, matrix = noise.corrupt(dataset, ids, numpy_stream(seed, "noise"))
    labels, clean = torch.from_numpy(observed), torch.from_numpy(dataset.train_labels[ids])
    images = torch.from_numpy(dataset.train_images[ids])
    if data.perturbation:
        haze = torch.from_numpy(numpy_stream(seed, "perturbation").random(images.shape, np.float32))
        images = haze.mul_(255 * data.perturbation).add_(images).half()

    mean, std = torch.zeros(images.shape[-1]), torch.full(images.shape[-1:], 255.0)
    if data.standardize:  # the order is random, so the first few thousand are a fair sample
        pixels = images[held_out:][:2000].flatten(0, 2).numpy().astype(np.float64)
        mean, std = torch.tensor(pixels.mean(axis=0)).float(), torch.tensor(pixels.std(axis=0)).float()
    train = Examples(images[held_out:], labels[held_out:], mean, std.clamp_min(1), data.augment)

    def like_train(images: Tensor, labels: Tensor) -> Examples:
        return replace(train, images=images, labels=labels, augment="none")

    test = like_train(*(torch.from_numpy(part[test_ids]) for part in (dataset.test_images, dataset.test_labels)))
    true_noise = TrueNoise(torch.tensor(matrix).float(), (labels != clean)[held_out:].float().mean().item())
    return Splits(train, like_train(images[:held_out], labels[:held_out]), Truth(test, clean[held_out:], true_noise))
