"""Which device a trial runs on, and in what precision."""

import torch

from noisylab.errors import InputError
from noisylab.training.config import TrialConfig


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"train.device={name}, but PyTorch sees {torch.cuda.device_count()} GPUs here.")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def choose_dtype(config: TrialConfig, device: torch.device) -> torch.dtype:
    if config.train.precision == "auto":
        return torch.bfloat16 if config.model.options.convolutional and has_bfloat16(device) else torch.float32
    return getattr(torch, config.train.precision)
