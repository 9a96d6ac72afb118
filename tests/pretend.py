"""A pretend accelerator: tensors that report another device, hold real values, and refuse what CUDA refuses.

It says nothing about graphs, fused optimizers, precision or speed.
"""

import functools
from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

DEVICE, CPU, aten = torch.device("meta"), torch.device("cpu"), torch.ops.aten
INDEXING = (aten.index.Tensor, aten.index_put.default, aten.index_put_.default, aten._index_put_impl_.default)


class OnDevice(torch.Tensor):
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        tensor.held = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})

    def tolist(self):
        return self.held.tolist()

    def numpy(self):
        raise TypeError("can't convert a device's tensor to numpy. Use Tensor.cpu() first.")

    def __repr__(self):
        return f"OnDevice({self.held})"

    def __format__(self, form):
        return format(self.held, form)

    def __reduce_ex__(self, protocol):  # as `map_location` would leave it
        return self.held.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = OnDevice(self.held.clone()).requires_grad_(self.requires_grad)
        copy._is_param = isinstance(self, torch.nn.Parameter)
        return copy


def on_cpu(value):
    if isinstance(value, torch.device):
        return CPU
    return value.held if isinstance(value, OnDevice) else value


def run(operation, args, kwargs):
    tensors = [value for value in tree_leaves((args, kwargs)) if torch.is_tensor(value)]
    is_on_device = any(isinstance(tensor, OnDevice) for tensor in tensors)
    if not is_on_device and kwargs.get("device") != DEVICE:
        return operation(*args, **kwargs)
    if operation in INDEXING:  # a CPU may index a device's tensor, but not the reverse
        tensors = [args[0], *args[2:3]]
    if is_on_device and operation is not aten.copy_.default and any(t.device == CPU and t.dim() for t in tensors):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")

    result = operation(*tree_map(on_cpu, args), **tree_map(on_cpu, kwargs))
    if kwargs.get("device") == CPU or (operation is aten.copy_.default and not isinstance(args[0], OnDevice)):
        return result
    wrapped = tree_map(lambda value: OnDevice(value) if torch.is_tensor(value) else value, result)
    if operation._schema.is_mutable and result is not None:
        return kwargs.get("out", args[0]) if torch.is_tensor(result) else wrapped
    is_view = operation.is_view and is_on_device
    return return_and_correct_aliasing(operation, args, kwargs, wrapped) if is_view else wrapped


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return run(operation, args, kwargs or {})


class Literals(TorchFunctionMode):
    """For the device that we borrow, torch would throw away the values of a Python list."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if function is torch.Tensor.new_tensor and isinstance(args[0], OnDevice):
            return torch.tensor(args[1], dtype=args[0].dtype).to(DEVICE)
        if function is torch.Tensor.__setitem__ and isinstance(args[2], int | float):
            args = (*args[:2], torch.tensor(args[2]))
        if function is torch.nn.functional.embedding:  # it has no sparse tensors
            kwargs |= {"sparse": False}
        return function(*args, **kwargs)


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)


@contextmanager
def pretend_accelerator():
    """Within the block, `train.device=auto` is that device."""
    with pytest.MonkeyPatch.context() as patch, Operations(), Literals():
        patch.setattr("noisylab.devices.best_device", lambda: DEVICE)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
        for optimizer in (torch.optim.Adam, torch.optim.SGD):
            patch.setattr(optimizer, "__init__", unfused(optimizer.__init__))
        yield


def unfused(construct):
    @functools.wraps(construct)
    def construct_unfused(*args, **kwargs):
        construct(*args, **kwargs | {"fused": False, "foreach": False})

    return construct_unfused
