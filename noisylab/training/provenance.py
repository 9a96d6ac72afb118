"""What a trial ran with, and on."""

import platform
import re
from pathlib import Path

import torch

from noisylab.version import __version__


def environment(device: torch.device, precision: str) -> dict[str, str]:
    return {
        "noisylab": __version__,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
        "device": f"{device.type}: {device_name(device)}",
        "precision": precision,
    }


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*: (.+)", info.read_text(), re.MULTILINE) if info.exists() else None
    return named[1] if named else platform.machine()
