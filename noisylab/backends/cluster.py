"""Connecting to Ray: the cluster that is there, or else an embedded one that keeps to itself."""

import gc
import logging
import math
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.utils import get_num_cpus
from ray.exceptions import AuthenticationError

from noisylab.backends import slurm
from noisylab.backends.private_home import BOOTSTRAP, private_home, ray_address
from noisylab.errors import InputError
from noisylab.isolation import TERMINATIONS, log_level, set_handler, signal_handlers_restored, usable_cpus
from noisylab.spaces.yaml_files import read_yaml

MAX_SCRATCH_BYTES = 38  # the path of Ray's sockets may have 103 bytes, and it adds 65 of its own
_TOKEN = secrets.token_hex(32)  # Ray reads its token once per process


@dataclass(frozen=True)
class TrialResources:
    """What each trial asks for. It is the same for all, so that any actor can take any trial."""

    threads: int
    per_gpu: int = 0  # trials on one card; 0 is the CPU

    @property
    def for_ray(self) -> dict[str, float]:
        return {"cpu": self.threads, "gpu": 1 / self.per_gpu if self.per_gpu else 0}

    @property
    def environment(self) -> dict[str, str]:
        """Ray would leave all cards in sight of a trial that has asked for none."""
        return {} if self.per_gpu else {"CUDA_VISIBLE_DEVICES": ""}

    def roomier(self) -> TrialResources:
        return replace(self, per_gpu=self.per_gpu // 2)


@dataclass(frozen=True)
class Cluster:
    where: str
    scratch: Path  # a folder that lasts as long as the connection
    remote: bool = False  # whether trials may run on other machines
    launch: dict[str, Any] = field(default_factory=dict)  # the file that `ray up` was given
    environment: dict[str, str] = field(default_factory=dict)  # for trials
    joining: int = 0  # how many nodes it must have, where `launch` does not say

    def __str__(self) -> str:
        cpus, gpus = (sum(node.get(kind, 0) for node in self.nodes()) for kind in ("CPU", "GPU"))
        size = f"{cpus:g} CPUs and {gpus:g} GPUs" if gpus else f"{cpus:g} CPUs"
        if self.joining:
            return self.where
        return f"{self.where}, up to {size}" if self.autoscales else f"{self.where}, {size}"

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

    def slots(self, resources: TrialResources) -> int:
        """How many trials can run at once."""
        by_gpu = (node.get("GPU", 0) * resources.per_gpu if resources.per_gpu else math.inf for node in self.nodes())
        by_cpu = (node.get("CPU", 0) // resources.threads for node in self.nodes())
        return int(sum(map(min, by_gpu, by_cpu, strict=True)))


def live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


@contextmanager
def connect() -> Iterator[Cluster]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(_scratch_folder()))
        if ray.is_initialized():
            is_remote = len(live_nodes()) > 1 or not ray.cluster_resources().get("CPU")
            yield Cluster("the Ray that this program started", scratch, is_remote)
            return
        bootstrap = Path.home() / BOOTSTRAP
        launch = (read_yaml(bootstrap) or {}) if bootstrap.exists() else {}
        address, at_home = ray_address(), {"HOME": str(Path.home())}
        stack.enter_context(log_level("ray", logging.ERROR))
        if address == "slurm" and (count := slurm.node_count()) > 1:
            stack.enter_context(_embedded(scratch, loopback=False))
            stack.enter_context(slurm.other_nodes(ray.get_runtime_context().gcs_address, scratch))
            yield Cluster(f"over the {count} nodes of this SLURM job", scratch, True, {}, at_home, joining=count)
        elif address in ("local", "slurm"):
            stack.enter_context(_embedded(scratch))
            yield Cluster("embedded, on loopback only", scratch, environment=at_home)
        else:
            stack.enter_context(_joined(address, scratch / "code"))
            yield Cluster(f"the cluster at {ray.get_runtime_context().gcs_address}", scratch, True, launch)


def _scratch_folder() -> tempfile.TemporaryDirectory:
    prefix = "noisylab-"
    fits = len(os.fsencode(Path(tempfile.gettempdir(), f"{prefix}12345678"))) <= MAX_SCRATCH_BYTES
    parent = None if fits or not os.access("/tmp", os.W_OK) else "/tmp"
    return tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True)


@contextmanager
def _joined(address: str, code: Path) -> Iterator[None]:
    if hasattr(signal, "SIGHUP"):
        set_handler(signal.SIGHUP, signal.SIG_IGN)  # a study on a cluster outlives the SSH connection
    # As the working folder, and not as a module: else workers would prefer their own copy at the driver's path.
    shutil.copytree(Path(__file__).parents[1], code / "noisylab", ignore=shutil.ignore_patterns("__pycache__"))
    try:
        _init(address, runtime_env={"working_dir": str(code)})
    except (ConnectionError, AuthenticationError) as error:
        _shut_down()
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"Cannot join Ray at {address}: {cause} Set RAY_ADDRESS=local to run without it.") from None
    try:
        yield
    finally:
        _shut_down()


@contextmanager
def _embedded(home: Path, loopback: bool = True) -> Iterator[None]:
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    if "RAY_AUTH_TOKEN_PATH" not in os.environ:
        os.environ.setdefault("RAY_AUTH_TOKEN", _TOKEN)
    # Without cluster mode, Ray listens on loopback alone. It reads the variable at import, hence both.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0" if loopback else "1"
    with patch.object(ray_constants, "ENABLE_RAY_CLUSTER", not loopback):
        try:
            with patch.dict(os.environ, private_home(home), RAY_ADDRESS="local"), _terminations_blocked():
                _init("local", num_cpus=_usable_cpus(), include_dashboard=False, _temp_dir=str(home))
            yield
        finally:
            workers = _processes_in(home)
            # Ray would wait for each of its processes to heed the SIGTERM that it cannot get.
            with patch.object(subprocess.Popen, "terminate", subprocess.Popen.kill):
                _shut_down()
            for process in workers:  # or they would outlive their folder, and write it anew
                with suppress(psutil.Error):
                    process.kill()


def _processes_in(home: Path) -> list[psutil.Process]:
    """The descendants of those children of ours that belong to the Ray in this folder."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(home) in word for word in child.cmdline()):
                found += child.children(recursive=True)
    return found


def _init(address: str, **options: Any) -> None:
    with signal_handlers_restored():  # Ray's own for SIGTERM dumps the stack and aborts
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)


def _shut_down() -> None:
    gc.collect()  # Tune leaves actor handles in cycles. Freeing one during the shutdown would end this process.
    with signal_handlers_restored():
        ray.shutdown()


@contextmanager
def _terminations_blocked() -> Iterator[None]:
    """Ray's processes inherit this. A signal to the whole job then reaches only the driver, which has them save."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, TERMINATIONS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _usable_cpus() -> int:
    """Ray knows a container's limit, but not the cores that a batch system has granted."""
    return max(1, min(usable_cpus(), get_num_cpus(override_docker_cpu_warning=True)))
