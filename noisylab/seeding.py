"""Random streams. Each derives from a seed and a purpose, so none needs saving and none disturbs another."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def derive(*purpose: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(purpose).encode()).digest()[:7])


def numpy_stream(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive(*purpose))


def torch_stream(device: torch.device, *purpose: object) -> torch.Generator:
    return torch.Generator(device).manual_seed(derive(*purpose))


@contextmanager
def seeded(device: torch.device, *purpose: object) -> Iterator[None]:
    """Seed torch's global stream for a block, then put the caller's back."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus, device_type="cuda"):
        torch.default_generator.manual_seed(derive(*purpose))
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(derive(*purpose))
        yield
