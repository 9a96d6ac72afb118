"""From a data set, a noise and a seed to a trial's splits. The seed alone decides, so trials pair up."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from noisylab.data.batches import Examples
from noisylab.data.dataset import Dataset, DatasetInfo
from noisylab.data.features import Encode, embedded
from noisylab.data.noise import Clean, Noise, checked_matrix
from noisylab.data.options import DataOptions
from noisylab.errors import InputError
from noisylab.inputs.images import ImageFiles, Images, pixels
from noisylab.mistakes import mistake_in
from noisylab.seeding import numpy_stream
from noisylab.tensor_math import mean_and_spread

DECODED_BYTES = 200_000_000  # image files that take less than this are decoded once; more are streamed


@dataclass(frozen=True)
class TrueNoise:
    matrix: Tensor  # [C, C]; averaged over each class where the noise depends on the example
    rate: float  # share of the training labels that are wrong


@dataclass(frozen=True)
class Truth:
    """Everything that rests on clean labels. It goes to the evaluator, never to a method."""

    test: Examples  # empty if there is no test set
    test_rows: np.ndarray  # their places in the whole of it
    train_labels: Tensor | None  # these two are None for data whose labels are noisy by nature
    noise: TrueNoise | None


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
        kept = long_tail(dataset.train_labels[ids], dataset.info.classes, data.imbalance)
        ids = numpy_stream(seed, "tail").permutation(ids[kept])
    held_out = int(np.ceil(round(data.val_fraction * len(ids), 6)))
    if dataset.groups is not None and held_out:
        ids, held_out = _whole_groups(ids, dataset.groups, held_out, numpy_stream(seed, "groups"))
    if len(ids) - held_out < 2:
        raise InputError(
            "Fewer than 2 examples are left to train on. "
            "Raise data.train_size, or lower data.val_fraction or data.imbalance."
        )
    test_ids = _subset(len(dataset.test_labels), data.test_size, "data.test_size", numpy_stream("test"))
    return ids, held_out, test_ids


def _whole_groups(ids: np.ndarray, groups: np.ndarray, wanted: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The ids with whole groups first, and how many those are: as near to the wanted number as they come."""
    ranks = rng.permutation(groups.max() + 1)[groups[ids]]
    present, sizes = np.unique(ranks, return_counts=True)
    if len(sizes) < 2:
        raise InputError("All the examples are one group, so none can be held out. Name another column in data.group.")
    is_held = ranks <= present[np.abs(sizes.cumsum()[:-1] - wanted).argmin()]
    return np.concatenate([ids[is_held], ids[~is_held]]), int(is_held.sum())


def knows_truth(info: DatasetInfo, noise: Noise) -> bool:
    """Whoever adds noise to labels takes them to be right."""
    return info.clean or not isinstance(noise, Clean)


def split(dataset: Dataset, data: DataOptions, noise: Noise, seed: int, encode: Encode | None = None) -> Splits:
    """`encode` computes the frozen features that are missing."""
    ids, held_out, test_ids = choose_examples(dataset, data, seed)
    observed, matrix = _corrupted(dataset, ids, noise, seed)
    labels, clean = torch.from_numpy(observed), torch.from_numpy(dataset.train_labels[ids])
    images, test_images = (_inputs(dataset, data, *part, encode) for part in (("train", ids), ("test", test_ids)))
    held = in_memory(images)
    if data.perturbation:
        haze = torch.from_numpy(numpy_stream(seed, "perturbation").random(images.shape, np.float32))
        held = haze.mul_(255 * data.perturbation).add_(held).half()  # type: ignore[arg-type]

    margin = images.margin if isinstance(images, ImageFiles) else 0
    scale = _scale(held[held_out:], data.standardize, data.gives_vectors(dataset.info))
    everything = Examples(held, labels, *scale, margin=margin)
    test = replace(everything, images=in_memory(test_images), labels=torch.from_numpy(dataset.test_labels[test_ids]))
    truth = Truth(test, test_ids, None, None)
    if knows_truth(dataset.info, noise):
        rate = (labels != clean)[held_out:].float().mean().item()
        truth = Truth(test, test_ids, clean[held_out:], TrueNoise(torch.tensor(matrix).float(), rate))
    return Splits(replace(everything[held_out:], augment=data.augment or "none"), everything[:held_out], truth)


def _corrupted(dataset: Dataset, ids: np.ndarray, noise: Noise, seed: int) -> tuple[np.ndarray, np.ndarray]:
    classes = dataset.info.classes
    observed, matrix = map(np.asarray, noise.corrupt(dataset, ids, numpy_stream(seed, "noise")))
    if observed.shape != ids.shape or not np.isin(observed, range(classes)).all():
        raise mistake_in(noise.corrupt, f"each of the {len(ids)} ids needs one label from 0 to {classes - 1}.")
    return observed.astype(np.int64, copy=False), checked_matrix(noise.corrupt, matrix, classes)


def _inputs(dataset: Dataset, data: DataOptions, part: str, ids: np.ndarray, encode: Encode | None) -> Images:
    if not data.features:
        return getattr(dataset, f"{part}_images")[ids]
    return embedded(dataset, data.features, part, ids, encode)


def in_memory(images: Images) -> Tensor | ImageFiles:
    """A tensor, unless these are more files than are worth holding."""
    if isinstance(images, ImageFiles) and math.prod(images.shape) > DECODED_BYTES:
        return images
    return torch.from_numpy(pixels(images))


def _scale(images: Tensor | ImageFiles, standardize: bool, are_vectors: bool) -> tuple[Tensor, Tensor]:
    """The mean and spread of each channel."""
    channels = images.shape[-1]
    if not standardize:
        return torch.zeros(channels), torch.full((channels,), 1.0 if are_vectors else 255.0)
    if are_vectors:
        assert isinstance(images, Tensor)
        return mean_and_spread(images.flatten(1))
    # The order is random, so the first ones are a fair sample.
    sample = images[: min(2000, max(100, 6_200_000 // math.prod(images.shape[1:])))]
    values = (pixels(sample) if isinstance(sample, ImageFiles) else sample.numpy()).reshape(-1, channels)
    mean, std = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64)
    return torch.tensor(mean).float(), torch.tensor(std).float().clamp_min(1)
