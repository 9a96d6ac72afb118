"""Images that come as one array."""

from pathlib import Path

import numpy as np

from noisylab.errors import InputError


def as_bytes(path: Path | str, images: np.ndarray) -> np.ndarray:
    """[N, H, W, 1 or 3] from any usual order of the axes, and from a scale of 1 or 255."""
    images = images[..., None] if images.ndim == 3 else images
    if images.shape[3] not in (1, 3, 4):
        images = images.transpose(0, 2, 3, 1)
    if images.shape[3] not in (1, 3, 4):
        raise InputError(f"{path}: images need 1, 3 or 4 channels. Flatten other arrays to [N, features].")
    if images.size and not 0 <= images.min() <= images.max() <= 255:
        raise InputError(
            f"{path} has pixels from {images.min():g} to {images.max():g}. "
            "Give them from 0 to 1 or to 255, not normalised; or flatten them to [N, features]."
        )
    if images.dtype != np.uint8:
        images = np.rint(images * np.float32(255 if images.max(initial=0) <= 1 else 1)).astype(np.uint8)
    return np.ascontiguousarray(images[..., :3])
