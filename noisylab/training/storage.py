"""Tensors on disk: checkpoints, and the work that a study's trials share."""

import logging
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from noisylab.files import atomic

logger = logging.getLogger(__name__)


def save(path: Path, state: Any) -> None:
    with atomic(path) as file:
        torch.save(state, file)


def restore(path: Path) -> Any:
    """What `save` wrote, or None. Everything saved can be computed again, so a damaged file counts as none."""
    if not path.exists():
        return None
    try:
        with path.open("rb") as file:
            return torch.load(file, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, OSError, pickle.UnpicklingError):
        logger.warning("%s is damaged, so its work is done again.", path)
        return None


def lock_for(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_suffix(".lock"), thread_local=False, poll_interval=0.01)


def computed_once(path: Path, compute: Callable[[], Any]) -> Any:
    with lock_for(path):
        if (value := restore(path)) is None:
            save(path, value := compute())
        return value
