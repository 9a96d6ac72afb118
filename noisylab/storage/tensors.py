"""Tensors on disk: checkpoints, and the work that a study's trials share."""

import io
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from filelock import FileLock

from noisylab.files import atomic, is_local

logger = logging.getLogger(__name__)


def save(path: Path, state: Any) -> None:
    with atomic(path) as file:
        torch.save(state, file)


def load(path: Path) -> Any:
    """What `save` wrote, or None if the file is missing or damaged."""
    try:
        return torch.load(io.BytesIO(path.read_bytes()), map_location="cpu", weights_only=True)
    except FileNotFoundError, NotADirectoryError, RuntimeError, EOFError, ValueError, LookupError, UnpicklingError:
        return None


def restore(path: Path) -> Any:
    """For work that can be done again."""
    if (state := load(path)) is None and path.exists():
        logger.warning("%s is damaged, so its work is done again.", path)
    return state


def lock_for(path: Path) -> FileLock:
    """An object store has no locks. There, each machine may do the work once, with the same result."""
    path = path if is_local(path) else Path(tempfile.gettempdir(), f"noisylab-{path.name}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_suffix(".lock"), thread_local=False, poll_interval=0.01)


def computed_once(path: Path, compute: Callable[[], Any]) -> Any:
    with lock_for(path):
        if (value := restore(path)) is None:
            save(path, value := compute())
        return value
