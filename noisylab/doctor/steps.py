"""Every kind of training step on made-up data, so that devices can be compared."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from noisylab.config.resolving import resolve
from noisylab.data import DATASETS, DatasetRef, DataStore
from noisylab.data.dataset import Dataset
from noisylab.methods import METHODS
from noisylab.training.loop import Trainer
from noisylab.transition import TRANSITIONS

Settings = Mapping[str, Any]
BASE = {"recipe": "plain", "data.name": "cifar10", "data.root": "/", "data.val_fraction": 0, "model.name": "mlp"}
BASE |= {"noise.kind": "symmetric", "noise.rate": 0.2, "train.precision": "float32", "train.batch_size": 32}
BASE |= {"train.warmup": 1, "train.epochs": 2, "train.lr": 1e-4}  # at a low rate, rounding stays small
EXAMPLES = 6 * 32  # a graph is recorded after three eager steps
TOLERANCES = 0.02, 0.15, 0.15  # by epoch; after the warm-up, rounding may tip which examples a method selects


def kinds_of_step() -> dict[str, Settings]:
    kinds: dict[str, Settings] = {name: {"method.name": name} for name in sorted(METHODS)}
    for name in sorted(TRANSITIONS.keys() - {"file"}):
        kinds[f"rent with {name}"] = {"method.name": "rent", "transition.name": name}
    return kinds | {name: {"model.name": name} for name in ("cnn", "resnet18", "resnet50", "preact-resnet18")}


def made_up_trainer(settings: Settings, examples: int = EXAMPLES) -> Trainer:
    """Pictures of CIFAR-10's size, in which each class is a pattern under noise."""
    rng, labels = np.random.default_rng(0), np.arange(examples) % 10
    images = rng.integers(128, size=(10, 32, 32, 3))[labels] + rng.integers(128, size=(examples, 32, 32, 3))
    parts = images.astype(np.uint8), labels, images[:0].astype(np.uint8), labels[:0]
    store = DataStore(Dataset(DatasetRef("cifar10", Path("/").absolute()), DATASETS["cifar10"], *parts))
    return Trainer.of(resolve(BASE | dict(settings), store), store)


def losses_on(device: str, settings: Settings, graphs: bool = False) -> tuple[list[float], str]:
    """Each epoch's loss, and why a graph was refused. Without graphs, every device draws the same random numbers."""
    trainer, losses = made_up_trainer({**settings, "train.device": device, "train.graphs": graphs}), []
    with nullcontext() if graphs else DrawnOnCpu():
        for _ in range(trainer.length):
            trainer.prepare()
            losses.append(trainer.run_epoch())
    return losses, trainer.notice


def compare_with_cpu(device: str, settings: Settings) -> str:
    """Raises if the device computes something else. Returns why a graph was refused, which costs only speed."""
    expected, eager = losses_on("cpu", settings)[0], losses_on(device, settings)[0]
    replayed, notice = losses_on(device, settings, graphs=True)  # it compares each graph with the eager step itself
    is_close = (np.abs(np.subtract(eager, expected)) <= TOLERANCES * np.maximum(np.abs(expected), 1)).all()
    if not is_close or not np.isfinite(replayed).all():
        shown = (np.round(losses, 3) for losses in (eager, replayed, expected))
        raise RuntimeError("its losses are {} eagerly and {} from a graph, but {} on the CPU".format(*shown))
    return notice


class DrawnOnCpu(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.streams: dict[int, torch.Generator] = {}

    def __torch_dispatch__(self, operation: Any, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.nondeterministic_seeded not in operation.tags:
            return operation(*args, **kwargs)
        tensors = [value for value in tree_leaves((args, kwargs)) if torch.is_tensor(value)]
        device = kwargs.get("device") or (tensors[0].device if tensors else "cpu")
        drawn = operation(*tree_map(self._on_cpu, args), **tree_map(self._on_cpu, kwargs))
        if operation._schema.is_mutable:
            return kwargs.get("out", args[0]).copy_(drawn)
        return tree_map(lambda value: value.to(device), drawn)

    def _on_cpu(self, value: Any) -> Any:
        if isinstance(value, torch.Generator):
            seed = value.initial_seed()
            return self.streams.setdefault(seed, torch.Generator().manual_seed(seed))
        if isinstance(value, torch.device):
            return torch.device("cpu")
        return value.cpu() if torch.is_tensor(value) else value
