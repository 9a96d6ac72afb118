"""Which device does the work. A GPU counts only if PyTorch can compute on it."""

import functools
import logging
import re
import warnings

import torch

from noisylab.errors import InputError

logger = logging.getLogger(__name__)


@functools.cache
def gpu_fault() -> str:
    """Why PyTorch cannot use a GPU here; empty if it can."""
    if not torch.version.cuda and not torch.version.hip:
        return f"PyTorch {torch.__version__} is built without CUDA"
    try:
        with warnings.catch_warnings(action="ignore"):  # the error says the same
            torch.ones(1, device="cuda").add(1).item()  # a card may be too old for every kernel
    except (RuntimeError, AssertionError) as error:
        return f"PyTorch {torch.__version__} says: {re.split(r'[.] |$', str(error), flags=re.MULTILINE)[0]}"
    return ""


@functools.cache
def best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := gpu_fault():
        logger.warning("The GPU cannot be used, so this runs on the CPU. %s.", fault)
    return torch.device("cpu" if fault else "cuda")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return best_device()
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"train.device={name}, but PyTorch sees {torch.cuda.device_count()} GPUs here.")
    if device.type == "cuda" and gpu_fault():
        raise InputError(f"train.device={name}, but the GPU cannot be used. {gpu_fault()}.")
    return device


def is_out_of_memory(error: BaseException) -> bool:
    """On a crowded card, CUDA and its libraries fail with plain errors of their own."""
    is_cudas = isinstance(error, RuntimeError) and re.search("CUDA.*out of memory|_STATUS_ALLOC_FAILED", str(error))
    return isinstance(error, torch.OutOfMemoryError) or bool(is_cudas)
