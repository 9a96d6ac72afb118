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

from noisylab.backends.cluster import Cluster, TrialResources, connect, live_nodes
from noisylab.backends.parcel import Parcel
from noisylab.backends.tracking import Tracker
from noisylab.config.spec import TrialSpec
from noisylab.data import DataStore
from noisylab.devices import gpu_fault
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
WITH_A_GPU = {"num_gpus": 1, "num_cpus": 0, "max_calls": 1}  # its process ends, and frees the card's memory
WHY_NO_WORKER = (
    "`ray status` shows why. An AWS account that has never used Spot first needs "
    "`aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`."
)
Say = Callable[[str], None]


def preflight(
    cluster: Cluster, store: StudyStore, specs: list[TrialSpec], data: Any, tracker: Tracker, say: Say
) -> TrialResources:
    configs = [spec.config for spec in specs]
    threads = max(config.train.threads or 1 for config in configs)
    resources = trial_resources(cluster, {config.train.device for config in configs}, threads, say)
    if cluster.remote:
        _check_nodes(store, data)
    if resources.per_gpu:
        resources = replace(resources, per_gpu=_trials_per_gpu(specs, data, say))
    if tracker.uri.startswith("http"):
        tracker.check()
        if tracker.failure:
            say(f"{tracker.failure}\nTraining goes on without it.")
    return resources


def trial_resources(cluster: Cluster, devices: set[str], threads: int, say: Say) -> TrialResources:
    """Once there are workers, and with a GPU only if PyTorch can use one."""
    if cluster.remote:
        _await_listed_workers(cluster, say)
    if not any(node.get("CPU") for node in cluster.nodes()):  # it scales from zero, and does not say to what
        _awaited(ray.remote(num_cpus=1)(platform.node).remote(), say)
    resources = feasible_resources(cluster, devices, threads)
    faults = _gpu_faults(say) if resources.per_gpu else []
    if faults and all(faults):
        if "cuda" in devices:
            raise InputError(f"train.device=cuda, but no GPU can be used. {faults[0]}.")
        say(f"Ray reports a GPU, but it cannot be used, so the trials run on the CPU. {faults[0]}.")
        return replace(resources, per_gpu=0)
    if any(faults):
        say(f"On {sum(map(bool, faults))} nodes the GPU cannot be used, so trials there run on the CPU. {max(faults)}.")
    return resources


def _await_listed_workers(cluster: Cluster, say: Say) -> None:
    """`ray up` and `srun` return before their workers have joined."""
    wanted = cluster.joining or 1 + len(cluster.launch.get("provider", {}).get("worker_ips", []))
    deadline = time.monotonic() + JOIN_SECONDS
    if len(live_nodes()) < wanted:
        say(f"Waiting up to {JOIN_SECONDS} s for all {wanted} nodes to join.")
    while len(nodes := live_nodes()) < wanted:
        if time.monotonic() > deadline:
            listed = set(cluster.launch.get("provider", {}).get("worker_ips", []))
            missing = ", ".join(sorted(listed - {node["NodeManagerAddress"] for node in nodes}))
            hint = f" without {missing}. `ray monitor` shows why they have not joined" if missing else ""
            say(f"Going on with {len(nodes)} of {wanted} nodes{hint}.")
            return
        time.sleep(0.2)


def feasible_resources(cluster: Cluster, devices: set[str], threads: int) -> TrialResources:
    has_gpus = any(node.get("GPU") for node in cluster.nodes())
    if chosen := sorted(device for device in devices if ":" in device):
        raise InputError(f"train.device={chosen[0]} names a card, but in a study Ray assigns them. Use cuda.")
    if "cuda" in devices and not has_gpus:
        raise InputError("train.device=cuda, but no node has a GPU.")
    resources = TrialResources(threads, int(has_gpus and devices != {"cpu"}))
    if not cluster.slots(resources):
        gpu = " and a GPU" if resources.per_gpu else ""
        raise InputError(f"No node can run a trial, which needs {resources.threads} CPUs (train.threads){gpu}.")
    return resources


def _gpu_faults(say: Say) -> list[str]:
    """One for each node that has a GPU. On a cluster that scales from zero, this starts the first."""
    places = [_on(node) for node in live_nodes() if node["Resources"].get("GPU")] or ["DEFAULT"]
    probe = ray.remote(**WITH_A_GPU)(_gpu_fault).options
    return [_awaited(task, say) for task in [probe(scheduling_strategy=place).remote() for place in places]]


def _gpu_fault() -> str:
    return gpu_fault()


def _on(node: dict[str, Any]) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)


def _awaited(task: ray.ObjectRef, say: Say) -> Any:
    if not ray.wait([task], timeout=JOIN_SECONDS)[0]:
        say(f"No worker is free yet. {WHY_NO_WORKER}")
    try:
        return ray.get(task, timeout=LAUNCH_SECONDS)
    except ray.exceptions.GetTimeoutError:
        raise InputError(f"No worker came free in {LAUNCH_SECONDS} s. {WHY_NO_WORKER}") from None


def check_ray() -> str:
    """That Ray starts or is joined, and that a process of its own can import noisylab."""
    with connect() as cluster:
        ray.get(ray.remote(num_cpus=0)(_versions).remote(), timeout=JOIN_SECONDS)
        return f"{cluster}; it has run a task"


def _trials_per_gpu(specs: list[TrialSpec], data: Any, say: Say) -> int:
    say("Measuring GPU memory.")
    kinds = {
        (c.data, c.model.name, c.method.name, c.transition and c.transition.name, c.train.batch_size): c
        for c in (spec.config for spec in specs)
    }
    measure = ray.remote(**WITH_A_GPU)(gpu_share)
    try:
        share = _awaited(measure.remote(Parcel.of(list(kinds.values()), specs), data), say)
    except ray.exceptions.RayTaskError as error:  # a step without its `prepare` may fail where the trial would not
        say(f"A first step failed, so each trial gets a whole GPU: {error.cause}")
        return 1
    return next((count for count in (MAX_PER_GPU, MAX_PER_GPU // 2) if count * share <= 1), 1)


def gpu_share(configs: Parcel, data: DataStore) -> float:
    """The share of a card's memory that the largest of these trials needs."""
    if fault := gpu_fault():
        raise RuntimeError(fault)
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
        (node["NodeManagerAddress"], node["NodeID"]): check(num_cpus=0, scheduling_strategy=_on(node)).remote(
            store.path, store.stored.id, _versions(), data
        )
        for node in live_nodes()
        if node["Resources"].get("CPU")
    }
    for (address, _), report in reports.items():
        try:
            fault = ray.get(report, timeout=LAUNCH_SECONDS)
        except ray.exceptions.TaskUnschedulableError, ray.exceptions.NodeDiedError:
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
        write_text(probe := folder / f".probe-{platform.node()}-{os.getpid()}", "")
        probe.unlink(missing_ok=True)
    except OSError as error:
        return f"cannot use {folder}: {error}"
    return ""
