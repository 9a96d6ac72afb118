"""Copies of one example. On both sides of a split, they would back each other's label."""

import math

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from noisylab.data.neighbours import nearest_others
from noisylab.tensor_math import mean_and_spread

NEIGHBOURS = 20  # the last of them sets the scale of a neighbourhood
NEAR = 0.25  # of that scale
CHANCE = 1e-4  # that so near a neighbour is no copy
ROUNDING = 0.01  # of a distance between standardised vectors
COINCIDENCE = 0.01  # equal rows to expect, if the columns were shuffled
MAX_WIDTH = 256  # wider vectors are projected to this, which keeps distances within a few percent


def exact_copies(vectors: np.ndarray) -> np.ndarray:
    """A number per example, which its copies share.

    In a table of a few coarse columns, rows are equal by coincidence. Those are separate observations, not copies.
    """
    codes, first = _distinct(vectors)
    if len(first) == len(vectors):
        return codes
    log_expected = np.full(len(first), np.log(len(first)))
    for column in vectors.T:
        values = pd.factorize(column[first])[0]
        log_expected += np.log(np.bincount(values)[values] / len(first))
    is_common = (log_expected > np.log(COINCIDENCE)) | (np.bincount(codes) > max(50, len(vectors) / 100))
    return pd.factorize(np.where(is_common[codes], -1 - np.arange(len(codes)), codes))[0]


def near_copies(vectors: np.ndarray) -> np.ndarray:
    """Like `exact_copies`, also for those that are far nearer to each other than chance would put two examples.

    Nearness counts in the features with more than two values. Many rows share all the others, which must be equal.
    """
    first, groups = _distinct(vectors)[1], exact_copies(vectors)
    is_graded = ((vectors > vectors.min(axis=0)) & (vectors < vectors.max(axis=0))).any(axis=0)
    if len(first) <= 2 * NEIGHBOURS or not is_graded.any():
        return groups
    distances, near = nearest_others(_comparable(vectors[first][:, is_graded]), NEIGHBOURS)
    ratios = (distances + ROUNDING) / (distances[:, -1:] + ROUNDING)
    # Where the data spreads in m dimensions, a ball of r times the radius holds r ** m of the neighbours.
    dimension = math.log(0.5) / ratios[:, NEIGHBOURS // 2 - 1].median().log().clamp_max(-0.01)
    places, rank = ((ratios < NEAR) & (NEIGHBOURS * ratios**dimension < CHANCE)).nonzero(as_tuple=True)
    ours, theirs, kinds = first[places.numpy()], first[near[places, rank].numpy()], _distinct(vectors[:, ~is_graded])[0]
    are_alike = kinds[ours] == kinds[theirs]
    return joined(groups, pairs=(ours[are_alike], theirs[are_alike]))


def without_repeats(copies: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each example, the one that stands for it. Exact copies keep the proportion in which they have each label."""
    table = pd.DataFrame({"copy": copies, "label": labels})
    alike = table.groupby(["copy", "label"])
    sizes, divisors = alike.label.transform("size").to_numpy(), np.zeros(copies.max() + 1, np.int64)
    np.gcd.at(divisors, copies, sizes)
    is_kept = alike.cumcount().to_numpy() < sizes // divisors[copies]
    return np.where(is_kept, np.arange(len(labels)), first_of(alike.ngroup().to_numpy()))


def joined(groups: np.ndarray, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """The groups, after those of each pair of examples have become one."""
    size = groups.max() + 1
    links = coo_array((np.ones(len(pairs[0])), (groups[pairs[0]], groups[pairs[1]])), shape=(size, size))
    return connected_components(links, directed=False)[1][groups].astype(np.int64)


def first_of(groups: np.ndarray) -> np.ndarray:
    """For each example, the first of its group."""
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first[inverse]


def _distinct(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes = pd.factorize(np.fromiter((hash(row.tobytes()) for row in vectors), np.int64, len(vectors)))[0]
    return codes, np.unique(codes, return_index=True)[1]


def _comparable(vectors: np.ndarray) -> torch.Tensor:
    points = torch.from_numpy(vectors).float()
    mean, std = mean_and_spread(points)
    points = (points - mean).div_(std)
    if points.shape[1] <= MAX_WIDTH:
        return points
    return points @ torch.randn(points.shape[1], MAX_WIDTH, generator=torch.Generator().manual_seed(0))
