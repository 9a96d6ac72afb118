"""Data sets, label noise, splits and batches."""

from noisylab.data import large, sets  # noqa: F401  (they register the built-in sets)
from noisylab.data.batches import Batch, Examples
from noisylab.data.dataset import DATASETS, DatasetRef
from noisylab.data.noise import NOISES, ClassNoise, Noise
from noisylab.data.options import DataOptions
from noisylab.data.sources import DataSource
from noisylab.data.splits import Splits, TrueNoise, Truth
from noisylab.data.store import DataStore

__all__ = [
    "DATASETS",
    "NOISES",
    "Batch",
    "ClassNoise",
    "DataOptions",
    "DataSource",
    "DataStore",
    "DatasetRef",
    "Examples",
    "Noise",
    "Splits",
    "TrueNoise",
    "Truth",
]
