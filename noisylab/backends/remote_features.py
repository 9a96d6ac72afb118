"""Frozen features on a cluster's workers. Its head may have no GPU, and one thread."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
import ray

from noisylab.backends import quiet_backends
from noisylab.backends.cluster import connect
from noisylab.backends.preflight import trial_resources
from noisylab.console import terminal
from noisylab.data.features import encode_here
from noisylab.isolation import torch_defaults
from noisylab.models.hub import Encoder


def encode_on_workers(device: str, encoder: Encoder, chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The model and the pixels travel through Ray, so the nodes need neither the hub nor the files."""
    with quiet_backends(), connect() as cluster:
        resources = trial_resources(cluster, {device}, threads=1, say=terminal().print)
        # Ray would start a new process for each task that has a GPU.
        task = ray.remote(max_calls=0, num_cpus=1, num_gpus=resources.per_gpu)(_encode)
        model, pending = ray.put(encoder), deque[ray.ObjectRef]()
        for images in chunks:
            pending.append(task.remote("auto" if resources.per_gpu else "cpu", model, images))
            if len(pending) > 2 * cluster.slots(resources):
                yield ray.get(pending.popleft())
        yield from map(ray.get, pending)


def _encode(device: str, encoder: Encoder, images: np.ndarray) -> np.ndarray:
    with torch_defaults(threads=1):
        return next(encode_here(device, encoder, [copy.copy(images)]))  # Ray's arrays are read-only
