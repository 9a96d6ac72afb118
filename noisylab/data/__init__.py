"""Data sets, label noise, splits and batches."""

from noisylab.data.batches import Batch, Examples
from noisylab.data.noise import NOISES, Noise
from noisylab.data.sets import DATASETS, load
from noisylab.data.splits import DataOptions, Splits, TrueNoise, Truth, split

__all__ = [
    "DATASETS",
    "NOISES",
    "Batch",
    "DataOptions",
    "Examples",
    "Noise",
    "Splits",
    "TrueNoise",
    "Truth",
    "load",
    "split",
]
