"""The checks of a machine. Each returns what it found, or raises; none depends on another."""

import importlib
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

from noisylab.backends import quiet_backends
from noisylab.backends.mlflow_store import check_store
from noisylab.errors import InputError
from noisylab.isolation import isolated, usable_cpus
from noisylab.units import size
from noisylab.version import __version__

LIBRARIES = ("torch", "torchvision", "numpy", "ray", "optuna", "mlflow")
LEAST_FREE = 500_000_000


def examine(say: Callable[[str], None]) -> bool:
    """Whether all is well."""
    checks = {"Versions": _versions, "Data": _data_folder, "Temp": _temp_folder, "Ray": _ray, "MLflow": _mlflow}
    is_well = True
    with quiet_backends():
        for name, check in (checks | {"CPU": _cpu, "GPU": _gpus}).items():
            try:
                for line in check():
                    say(f"{name:<9} {line}")
            except Exception as error:  # whatever it is, the other checks still have something to say
                cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
                say(f"{name:<9} FAILED: {cause}")
                is_well = False
    say("Studies will run here." if is_well else "Studies may not run here. See what failed above.")
    return is_well


def _versions() -> Iterator[str]:
    for name in LIBRARIES:
        importlib.import_module(name)
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    yield f"noisylab {__version__}, Python {platform.python_version()}, {libraries}"


def _data_folder() -> Iterator[str]:
    from noisylab.data.options import default_root

    root = default_root()
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    try:
        yield f"{root}: {_room_in(nearest)}"
    except OSError as error:
        if not root.is_dir():
            raise InputError(f"{root} cannot be made: {error}. Set NOISYLAB_DATA to another folder.") from None
        yield f"{root}: only the data sets that are there can be used ({error})"


def _temp_folder() -> Iterator[str]:
    yield f"{tempfile.gettempdir()}: {_room_in(Path(tempfile.gettempdir()))}"


def _room_in(folder: Path) -> str:
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(b"noisylab")
    if (free := shutil.disk_usage(folder).free) < LEAST_FREE:
        raise OSError(f"{folder} has only {size(free)} free")
    return f"writable, {size(free)} free"


def _ray() -> Iterator[str]:
    from noisylab.backends.preflight import check_ray

    with isolated():
        found = check_ray()
    yield found


def _mlflow() -> Iterator[str]:
    yield check_store()


def _cpu() -> Iterator[str]:
    import torch

    from noisylab.doctor.steps import losses_on
    from noisylab.models.network import has_bfloat16
    from noisylab.training.provenance import device_name

    cpu = torch.device("cpu")
    with isolated(threads=1):
        losses, _ = losses_on("cpu", {"model.name": "resnet18", "train.precision": "auto", "train.lr": 1e-3})
    if not losses[-1] < losses[0]:
        raise RuntimeError(f"a ResNet does not learn: its loss went from {losses[0]:.3g} to {losses[-1]:.3g}")
    precision = "bfloat16" if has_bfloat16(cpu) else "float32"
    yield f"{device_name(cpu)}, {usable_cpus()} usable; a ResNet learns, in {precision}"


def _gpus() -> Iterator[str]:
    from noisylab.doctor.gpu import examine_gpus

    yield from examine_gpus()
