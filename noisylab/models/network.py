"""The shape that every backbone has: a body that gives features, and a linear head."""

import functools
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from noisylab.mistakes import mistake_in
from noisylab.options import Options
from noisylab.registry import Registry
from noisylab.user_code import is_built_in


class ComputeSpec(NamedTuple):
    """Where and in what precision a network will run. It changes the speed, never the parameters."""

    device: str = "cpu"
    dtype: torch.dtype = torch.float32


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def run_in(dtype: torch.dtype, module: nn.Module, x: Tensor) -> Tensor:
    """The module's output, computed in that precision and returned in float32."""
    with torch.autocast(x.device.type, torch.bfloat16, enabled=dtype == torch.bfloat16, cache_enabled=False):
        return module(x).float()


class Network(nn.Module):
    """Only the body runs in reduced precision, so losses, weights and T are float32 by construction."""

    def __init__(self, body: nn.Module, width: int, outputs: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.body, self.head, self.dtype = body, nn.Linear(width, outputs), dtype

    def features(self, x: Tensor) -> Tensor:
        return run_in(self.dtype, self.body, x)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))


class Backbone(Options):
    version: ClassVar[int] = 1  # raise it when the mathematics changes: trials then get new keys
    convolutional: ClassVar[bool] = True
    slow_start: ClassVar[int] = 20  # steps for which even a healthy run may stay at chance
    defaults: ClassVar[dict[str, Any]] = {}  # for keys of other sections

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        """A module from inputs of this shape to feature vectors, and the vectors' length."""
        raise NotImplementedError

    def build(self, shape: tuple[int, ...], outputs: int, compute: ComputeSpec) -> Network:
        body, width = self.body(shape, compute)
        if not is_built_in(type(self)):
            body.register_forward_hook(functools.partial(self._check_features, width))
        return Network(body, width, outputs, compute.dtype)

    def _check_features(self, width: int, body: nn.Module, inputs: Any, features: Tensor) -> None:
        if features.shape[1:] != (width,):
            raise mistake_in(self.body, f"the body gives the shape {list(features.shape)}, not [batch, {width}].")


MODELS: Registry[type[Backbone]] = Registry("model.name")
