"""In what precision a trial runs, on how many threads, and with which allocator."""

import ctypes
import platform

import torch

from noisylab.config.trial_config import TrialConfig
from noisylab.devices import choose_device
from noisylab.isolation import idle_threads
from noisylab.models.network import has_bfloat16

SMALL_BATCH = 256


def tune_allocator() -> None:
    """By default glibc returns each step's activations to the kernel, and faults them in again: a tenth of a step.

    This cannot be undone, so it is for our own processes only.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 2**30)
        mallopt(mmap_threshold, 2**25)


def choose_dtype(config: TrialConfig, device: torch.device) -> torch.dtype:
    if config.train.precision != "auto":
        return getattr(torch, config.train.precision)
    # An MLP gains on the published sets' images. On smaller inputs the casts cost more, and tables need their digits.
    gains = config.model.options.convolutional or (config.dataset.extent and not config.gives_vectors)
    return torch.bfloat16 if gains and has_bfloat16(device) else torch.float32


def choose_threads(config: TrialConfig) -> int:
    """For a trial by itself. Small steps gain nothing from more than one."""
    is_small = not config.model.options.convolutional and config.train.batch_size <= SMALL_BATCH
    return config.train.threads or (1 if is_small else idle_threads())


def precision_of(config: TrialConfig) -> str:
    """What `train.precision` comes to on this machine."""
    return str(choose_dtype(config, choose_device(config.train.device))).removeprefix("torch.")
