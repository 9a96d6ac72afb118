"""The check before training. It names what is wrong, and says what each trial should ask for."""

import inspect
import os
import platform
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray
import torch
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from noisylab.backends.cluster import Cluster, TrialResources, live_nodes
from noisylab.backends.parcel import Parcel
from noisylab.backends.tracking import Tracker
from noisylab.config.spec import TrialSpec
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.errors import InputError
from noisylab.files import read_json, write_text
from noisylab.inputs.images import ImageFiles
from noisylab.storage.study_store import StudyStore
from noisylab.training.loop import Trainer
from noisylab.user_code import importable

JOIN_SECONDS = 120  # for a lab's machines after `ray up`
LAUNCH_SECONDS = 1800  # for the cloud to grant a first node, and for its set-up
CONTEXT_BYTES = 2**30  # CUDA's own, per process
MAX_PER_GPU = 4  # a card's processes take turns, so more add memory and no speed
Say = Callable[[str], None]


def preflight(
    cluster: Cluster, store: StudyStore, specs: list[TrialSpec], data: Any, tracker: Tracker, say: Say
) -> TrialResources:
    if cluster.remote:
        _await_listed_workers(cluster, say)
    resources = feasible_resources(cluster, [spec.config for spec in specs])
    if resources.per_gpu:
        resources = replace(resources, per_gpu=_trials_per_gpu(cluster, specs, data, say))
    if cluster.remote:
        _check_nodes(store, data)
    if tracker.uri.startswith("http"):
        tracker.check()
        if tracker.failure:
            say(f"{tracker.failure}\nTraining goes on without it.")
    return resources


def _await_listed_workers(cluster: Cluster, say: Say) -> None:
    """`ray up` returns before its workers have joined."""
    wanted = 1 + len(cluster.launch.get("provider", {}).get("worker_ips", []))
    deadline = time.monotonic() + JOIN_SECONDS
    if len(live_nodes()) < wanted:
        say(f"Waiting up to {JOIN_SECONDS} s for all {wanted} nodes to join.")
    while len(nodes := live_nodes()) < wanted:
        if time.monotonic() > deadline:
            missing = set(cluster.launch["provider"]["worker_ips"]) - {node["NodeManagerAddress"] for node in nodes}
            say(f"Going on without {', '.join(sorted(missing))}. `ray monitor` shows why they have not joined.")
            return
        time.sleep(1)


def feasible_resources(cluster: Cluster, configs: list[TrialConfig]) -> TrialResources:
    devices = {config.train.device for config in configs}
    has_gpus = any(node.get("GPU") for node in cluster.nodes())
    if chosen := sorted(device for device in devices if ":" in device):
        raise InputError(f"train.device={chosen[0]} names a card, but in a study Ray assigns them. Use cuda.")
    if "cuda" in devices and not has_gpus:
        raise InputError("train.device=cuda, but no node has a GPU.")
    resources = TrialResources(
        max(config.train.threads or 1 for config in configs), int(has_gpus and devices != {"cpu"})
    )
    if not cluster.slots(resources):
        gpu = " and a GPU" if resources.per_gpu else ""
        raise InputError(f"No node can run a trial, which needs {resources.threads} CPUs (train.threads){gpu}.")
    return resources


def _trials_per_gpu(cluster: Cluster, specs: list[TrialSpec], data: Any, say: Say) -> int:
    """On an autoscaling cluster, this is also what starts the first worker."""
    say("Measuring GPU memory, once a worker has started." if cluster.autoscales else "Measuring GPU memory.")
    kinds = {
        (c.data, c.model.name, c.method.name, c.transition and c.transition.name, c.train.batch_size): c
        for c in (spec.config for spec in specs)
    }
    measure = ray.remote(gpu_share).options(num_gpus=1, num_cpus=0)
    try:
        share = ray.get(measure.remote(Parcel.of(list(kinds.values()), specs), data), timeout=LAUNCH_SECONDS)
    except ray.exceptions.GetTimeoutError:
        raise InputError(f"No GPU came free in {LAUNCH_SECONDS} s. `ray status` shows why.") from None
    except ray.exceptions.RayTaskError as error:
        raise InputError(f"A trial's first step failed on the GPU: {error.cause}") from None
    return next((count for count in (MAX_PER_GPU, MAX_PER_GPU // 2) if count * share <= 1), 1)


def gpu_share(configs: Parcel, data: DataStore) -> float:
    """The share of a card's memory that the largest of these trials needs."""
    if not torch.cuda.is_available():
        raise RuntimeError(f"PyTorch {torch.__version__} on {platform.node()} cannot use the GPU. Check its driver.")
    with importable(configs.modules):
        for config in configs.unpack():
            _step_each_phase(Trainer.of(config, data))
    # A graph keeps a step's memory of its own, and evaluation uses larger batches.
    return (3 * torch.cuda.max_memory_allocated() + CONTEXT_BYTES) / torch.cuda.mem_get_info()[1]


def _step_each_phase(trainer: Trainer) -> None:
    ids = torch.arange(trainer.options.batch_size, device=trainer.device) % len(trainer.examples)
    for phase in trainer.phases:
        # A loss that takes any number of batches passes them on to the method's own.
        takes_any = inspect.getfullargspec(phase.loss).varargs
        streams = len(inspect.signature(trainer.method.loss if takes_any else phase.loss).parameters)
        trainer.step(phase.loss, trainer.optimizers, trainer.generator, *[ids] * streams)


def _check_nodes(store: StudyStore, data: Any) -> None:
    check = ray.remote(_node_fault).options
    reports = {
        node["NodeManagerAddress"]: check(
            num_cpus=0, scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        ).remote(store.path, store.stored.id, _versions(), data)
        for node in live_nodes()
        if node["Resources"].get("CPU")
    }
    for address, report in reports.items():
        try:
            fault = ray.get(report, timeout=LAUNCH_SECONDS)
        except (ray.exceptions.TaskUnschedulableError, ray.exceptions.NodeDiedError):
            continue  # it has just left, and will run nothing
        except ray.exceptions.RayError as error:
            fault = f"cannot run noisylab: {str(error).strip().splitlines()[-1]}"
        if fault:
            raise InputError(f"The node {address} {fault}")


def _versions() -> dict[str, str]:
    """Ray refuses a node with another Python or Ray by itself."""
    return {name: version(name).partition("+")[0] for name in ("torch", "torchvision", "numpy", "pydantic")}


def _node_fault(folder: Path, study: str, versions: dict[str, str], data: DataStore) -> str:
    """What is wrong with this node. Being handed the data sets is what fetches them to it."""
    for name, theirs in _versions().items():
        if theirs != versions[name]:
            return f"has {name} {theirs}, but the driver has {versions[name]}. Run `ray up` again."
    for images in (dataset.train_images for dataset in data.datasets.values() if not dataset.features):
        if isinstance(images, ImageFiles) and not (first := Path(os.fsdecode(images.paths[0]))).exists():
            return f"cannot see {first}. Image files must lie at the same path on every node."
    try:
        if (read_json(folder / "study.json") or {}).get("id") != study:
            return f"cannot see {folder}. Give --out a directory that all nodes share, or an s3:// URI."
        write_text(probe := folder / f".probe-{platform.node()}", "")
        probe.unlink(missing_ok=True)
    except OSError as error:
        return f"cannot use {folder}: {error}"
    return ""
