"""Catching state that a user's module keeps in a plain attribute, where no checkpoint holds it.

A resumed trial would silently go on without it. So at each checkpoint every such attribute that has changed is lost
here too, and its next use says so. One that is set afresh before it is read does no harm, and passes.
"""

import hashlib
import inspect
import itertools
from collections import deque
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import torch
from torch import nn

from noisylab.mistakes import mistake_here
from noisylab.options import Options
from noisylab.task import Task

TORCHS_OWN = set(vars(nn.Module()))
USES = (
    "getitem setitem iter len contains call bool int float index format neg array lt le gt ge eq ne "
    "add sub mul truediv floordiv mod pow matmul and or radd rsub rmul rtruediv rpow rmatmul rand ror invert"
)


class LostAtCheckpoint:
    def __init__(self, name: str) -> None:
        self._name = name

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise mistake_here(
            f"self.{self._name} carries state from an earlier epoch, which a resumed trial would lose. "
            f"Keep it in a tensor: self.register_buffer({self._name!r}, ...) in __init__."
        )

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # copying a module asks for these, and is no use of the value
            raise AttributeError(name)
        self.refuse()

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: tuple = (), kwargs: Any = None) -> NoReturn:
        leaves = torch.utils._pytree.tree_leaves((args, kwargs))
        next(leaf for leaf in leaves if isinstance(leaf, cls)).refuse()


for use in USES.split():
    setattr(LostAtCheckpoint, f"__{use}__", LostAtCheckpoint.refuse)


class StrayState:
    def __init__(self, method: nn.Module, users_modules: list[nn.Module]) -> None:
        """Call it on a method as its constructor has left it."""
        self.method, self.modules = method, users_modules
        self.initial = self._fingerprints()

    def lose(self) -> None:
        for (place, name), fingerprint in self._fingerprints().items():
            if (place, name) not in self.initial or self.initial[place, name] != fingerprint:
                vars(self.modules[place])[name] = LostAtCheckpoint(name)

    def _fingerprints(self) -> dict[tuple[int, str], Any]:
        if not self.modules:
            return {}
        saved = {
            t.untyped_storage().data_ptr() for t in itertools.chain(self.method.parameters(), self.method.buffers())
        }
        known = {id(module) for module in self.method.modules()}
        return {
            (place, name): _fingerprint(value, saved, set(known))
            for place, module in enumerate(self.modules)
            for name, value in vars(module).items()
            if name not in TORCHS_OWN
        }


def _fingerprint(value: Any, saved: set[int], seen: set[int]) -> Any:
    """Equal for as long as the value stays the same, apart from tensors that the checkpoint holds."""
    if isinstance(value, bool | int | float | str | bytes | np.generic | None):
        return repr(value)
    if id(value) in seen or isinstance(value, Task | Options | LostAtCheckpoint | type) or inspect.ismodule(value):
        return id(value)
    if torch.is_tensor(value):
        is_saved = value.layout == torch.strided and value.untyped_storage().data_ptr() in saved
        return id(value), None if is_saved else value._version
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, torch.Generator):
        return value.get_state().numpy().tobytes()
    seen.add(id(value))
    if isinstance(value, list | tuple | set | deque):
        return [_fingerprint(item, saved, seen) for item in value]
    members = value if isinstance(value, Mapping) else getattr(value, "__dict__", {})
    return [(_fingerprint(k, saved, seen), _fingerprint(v, saved, seen)) for k, v in members.items() if k != "training"]
