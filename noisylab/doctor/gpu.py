"""Whether each GPU computes what the CPU does, and how fast. `python -m noisylab.doctor.gpu` needs no Ray or MLflow."""

import math
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from noisylab.devices import gpu_fault, is_out_of_memory
from noisylab.doctor.steps import Settings, compare_with_cpu, kinds_of_step, made_up_trainer
from noisylab.isolation import isolated

PAPER = {"model.name": "resnet34", "method.name": "rent", "transition.name": "oracle", "train.precision": "auto"}
PAPER |= {"train.batch_size": 128, "train.warmup": 0, "train.epochs": 1000}  # type: ignore[dict-item]
STEPS_PER_EPOCH = math.ceil(50_000 / 128)


def examine_gpus() -> Iterator[str]:
    if gpu_fault():
        yield f"none can be used, so trials run on the CPU. {gpu_fault()}."
        return
    examined = set()
    for index in range(torch.cuda.device_count()):
        device, name = f"cuda:{index}", torch.cuda.get_device_name(index)
        yield f"{device} is {name}"
        yield from examine_steps(device, {"ce": {}} if name in examined else kinds_of_step())
        if name not in examined:
            rates = ", ".join(f"{_rate_or_reason(device, trials)} with {trials}" for trials in (1, 2, 4))
            yield f"CIFAR-10 epochs of ResNet-34 an hour, without evaluation, by trials on the card: {rates}"
        examined.add(name)


def examine_steps(device: str, kinds: dict[str, Settings]) -> Iterator[str]:
    failed = 0
    for name, settings in kinds.items():
        try:
            with isolated():
                notice = compare_with_cpu(device, settings)
        except RuntimeError as error:
            notice, failed = str(error).splitlines()[0], failed + 1
        if notice:
            yield f"{name}: {notice}"
    if failed:
        raise RuntimeError(f"{failed} of {len(kinds)} kinds of step fail on {device}")
    yield f"{len(kinds)} kinds of step agree with the CPU's"


def _rate_or_reason(device: str, trials: int) -> str:
    try:
        return f"{epochs_per_hour(PAPER | {'train.device': device}, trials):,.0f}"
    except RuntimeError as error:
        if is_out_of_memory(error):
            return "out of memory"
        raise


def epochs_per_hour(settings: Settings, trials: int, steps: int = 40, seconds: float = 3) -> float:
    """Of all the trials together. Each has a process of its own, as in a study."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(trials, context) as pool:
        start = manager.Barrier(trials)
        running = [pool.submit(_steps_per_second, settings, steps, seconds, start) for _ in range(trials)]
        return 3600 * sum(trial.result() for trial in running) / STEPS_PER_EPOCH


@isolated(threads=1)
def _steps_per_second(settings: Settings, steps: int, seconds: float, start: Any) -> float:
    try:
        trainer = made_up_trainer(settings, steps * settings["train.batch_size"])
        trainer.prepare()
        trainer.run_epoch()  # it records the graph
    finally:
        start.wait(timeout=300)
    began, epochs = time.perf_counter(), 0
    while time.perf_counter() - began < seconds and trainer.finished < trainer.length:
        trainer.run_epoch()
        epochs += 1
    return epochs * steps / (time.perf_counter() - began)


if __name__ == "__main__":
    for line in examine_gpus():
        print(line, flush=True)
