"""Connecting to Ray: the cluster that is there, or else an embedded one that keeps to itself."""

import gc
import logging
import math
import os
import secrets
import shutil
import signal
import site
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import cloudpickle
from ray._private import ray_constants
from ray._private.utils import get_num_cpus
from ray.exceptions import AuthenticationError

import noisylab
from noisylab.errors import InputError
from noisylab.training.config import TrialConfig
from noisylab.tuning.space import read_yaml

BOOTSTRAP = "ray_bootstrap_config.yaml"  # `ray up` leaves this in the head's home folder
_TOKEN = secrets.token_hex(32)  # Ray reads its token once per process


@dataclass(frozen=True)
class Demand:
    """What each trial asks for. It is the same for all, so that any actor can take any trial."""

    threads: int
    per_gpu: int = 0  # trials on one card; 0 is the CPU

    @property
    def resources(self) -> dict[str, float]:
        return {"cpu": self.threads, "gpu": 1 / self.per_gpu if self.per_gpu else 0}

    def roomier(self) -> "Demand":
        return Demand(self.threads, self.per_gpu // 2)


@dataclass(frozen=True)
class Cluster:
    where: str
    remote: bool = False  # whether trials may run on other machines
    launch: dict[str, Any] = field(default_factory=dict)  # the file that `ray up` was given
    environment: dict[str, str] = field(default_factory=dict)  # for trials

    def __str__(self) -> str:
        cpus, gpus = (sum(node.get(kind, 0) for node in self.nodes()) for kind in ("CPU", "GPU"))
        return f"{self.where}, {'up to ' * self.autoscales}{cpus:g} CPUs" + (f" and {gpus:g} GPUs" if gpus else "")

    @property
    def autoscales(self) -> bool:
        return self.launch.get("provider", {}).get("type", "local") != "local"

    def nodes(self) -> list[dict[str, float]]:
        """The resources of each node that is there, or that the autoscaler may start."""
        if not self.autoscales:
            return [node["Resources"] for node in live_nodes()]
        kinds = self.launch["available_node_types"]
        workers = [kind["resources"] for kind in kinds.values() for _ in range(kind.get("max_workers", 0))]
        return [kinds[self.launch["head_node_type"]]["resources"], *workers[: self.launch["max_workers"]]]

    def slots(self, demand: Demand) -> int:
        """How many trials can run at once."""
        by_gpu = (node.get("GPU", 0) * demand.per_gpu if demand.per_gpu else math.inf for node in self.nodes())
        by_cpu = (node.get("CPU", 0) // demand.threads for node in self.nodes())
        return int(sum(map(min, by_gpu, by_cpu)))


def live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


@contextmanager
def connect() -> Iterator[Cluster]:
    if ray.is_initialized():
        yield Cluster("the Ray that this program started", remote=len(live_nodes()) > 1)
        return
    bootstrap = Path.home() / BOOTSTRAP
    launch = (read_yaml(bootstrap) or {}) if bootstrap.exists() else {}
    address = os.environ.get("RAY_ADDRESS") or ("auto" if launch else "local")
    with tempfile.TemporaryDirectory(prefix="noisylab-", ignore_cleanup_errors=True) as private:
        try:
            if address == "local":
                _start_embedded(Path(private))
                yield Cluster("embedded, on loopback only", environment={"HOME": str(Path.home())})
            else:
                _join(address, Path(private))
                yield Cluster(f"the cluster at {ray.get_runtime_context().gcs_address}", True, launch)
        finally:
            # Tune leaves actor handles in cycles. Freeing one during the shutdown would end this process.
            gc.collect()
            ray.shutdown()


def _join(address: str, code: Path) -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a study on a cluster outlives the SSH connection
    # As the working folder, and not as a module: else workers would prefer their own copy at the driver's path.
    shutil.copytree(Path(noisylab.__file__).parent, code / "noisylab", ignore=shutil.ignore_patterns("__pycache__"))
    try:
        ray.init(address, runtime_env={"working_dir": str(code)}, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, AuthenticationError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"Cannot join Ray at {address}: {cause} Set RAY_ADDRESS=local to run without it.") from None


def _start_embedded(home: Path) -> None:
    # Ray has no switch for its cloud-metadata probe, but skips it if this file is in its home folder.
    (home / BOOTSTRAP).write_text("{}")
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:
        os.environ.setdefault("RAY_AUTH_TOKEN", _TOKEN)
    # Without cluster mode, Ray listens on loopback alone. It reads the variable at import, hence both.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR], ray_constants.ENABLE_RAY_CLUSTER = "0", False
    with patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
        ray.init(
            "local", num_cpus=_usable_cpus(), include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False
        )


def _usable_cpus() -> int:
    """Ray knows a container's limit, but not the cores that a batch system or `taskset` has granted."""
    granted = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(granted, get_num_cpus(override_docker_cpu_warning=True)))


def send_user_code_by_value(configs: Iterable[TrialConfig]) -> None:
    """A user's own method then reaches workers that cannot import its file."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"), sysconfig.get_path("stdlib"))
    kinds = {kind for config in configs for part in config.components().values() for kind in part.kind.__mro__}
    for module in {sys.modules[kind.__module__] for kind in kinds}:
        file = getattr(module, "__file__", None)
        if file and not module.__name__.startswith("noisylab.") and not file.startswith(installed):
            cloudpickle.register_pickle_by_value(module)
