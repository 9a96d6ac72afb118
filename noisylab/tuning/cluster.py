"""Connecting to Ray: the cluster that is there, or else an embedded one that keeps to itself."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.utils import get_num_cpus

from noisylab.errors import InputError
from noisylab.training.config import TrialConfig

BOOTSTRAP = "ray_bootstrap_config.yaml"  # `ray up` leaves this in the head's home folder
_TOKEN = secrets.token_hex(32)  # Ray reads its token once per process


@dataclass(frozen=True)
class Cluster:
    where: str
    cpus: float
    gpus: float
    environment: dict[str, str]  # for trials

    def __str__(self) -> str:
        return f"{self.where}, {self.cpus:g} CPUs" + (f", {self.gpus:g} GPUs" if self.gpus else "")

    def resources(self, configs: list[TrialConfig]) -> dict[str, float]:
        """What each trial asks for. It is the same for all, so that any actor can take any trial."""
        threads = max(config.train.threads or 1 for config in configs)
        devices = {config.train.device.partition(":")[0] for config in configs}
        if threads > self.cpus:
            raise InputError(f"train.threads={threads}, but Ray has {self.cpus:g} CPUs.")
        if "cuda" in devices and not self.gpus:
            raise InputError("train.device=cuda, but Ray has no GPU.")
        return {"cpu": threads, "gpu": 1 if self.gpus and devices != {"cpu"} else 0}

    def slots(self, resources: dict[str, float]) -> int:
        return int(min(self.cpus // resources["cpu"], self.gpus / resources["gpu"] if resources["gpu"] else self.cpus))


@contextmanager
def connect() -> Iterator[Cluster]:
    if ray.is_initialized():
        yield _describe("the Ray that this program started", {})
        return
    address = os.environ.get("RAY_ADDRESS") or ("auto" if (Path.home() / BOOTSTRAP).exists() else "local")
    with tempfile.TemporaryDirectory(prefix="noisylab-", ignore_cleanup_errors=True) as private:
        try:
            if address == "local":
                _start_embedded(Path(private))
                yield _describe("embedded, on loopback only", {"HOME": str(Path.home())})
            else:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
                yield _describe(f"the cluster at {ray.get_runtime_context().gcs_address}", {})
        finally:
            ray.shutdown()


def _start_embedded(home: Path) -> None:
    # Ray has no switch for its cloud-metadata probe, but skips it if this file is in its home folder.
    (home / BOOTSTRAP).write_text("{}")
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:
        os.environ.setdefault("RAY_AUTH_TOKEN", _TOKEN)
    # Without cluster mode, Ray listens on loopback alone. It reads the variable at import, hence both.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR], ray_constants.ENABLE_RAY_CLUSTER = "0", False
    with patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
        ray.init("local", num_cpus=_usable_cpus(), include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)


def _usable_cpus() -> int:
    """Ray knows a container's limit, but not the cores that a batch system or `taskset` has granted."""
    granted = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(granted, get_num_cpus(override_docker_cpu_warning=True)))


def _describe(where: str, environment: dict[str, str]) -> Cluster:
    resources = ray.cluster_resources()
    return Cluster(where, resources.get("CPU", 0), resources.get("GPU", 0), environment)
