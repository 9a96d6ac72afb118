"""What a trial will cost on this machine, from a few timed steps on a sample. Nothing is downloaded or written."""

import io
import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from noisylab.config.trial_config import TrialConfig
from noisylab.data import Batch, DataStore, Splits
from noisylab.data.dataset import Dataset
from noisylab.data.noise import Symmetric
from noisylab.data.splits import choose_examples, split
from noisylab.devices import choose_device
from noisylab.isolation import torch_defaults
from noisylab.training.capture import Step
from noisylab.training.diagnostics import diagnose
from noisylab.training.evaluation import Evaluator, probe_size
from noisylab.training.loop import Trainer

SAMPLE_BATCHES = {"slow": 2, "quick": 16}  # convolutions on a CPU are the slow ones
ROW_BYTES, PREDICTION_BYTES, OTHER_BYTES = 560, 16, 4000


@dataclass(frozen=True)
class TrialCost:
    overhead: float  # seconds for building it and for its diagnostics
    warmup: float  # seconds for all of it, and for the first `prepare` after it
    epoch: float  # mean seconds after the warm-up, with evaluation
    stopped_bytes: int  # of its folder, if it ends early
    completed_bytes: int


def can_time(config: TrialConfig) -> bool:
    """A pretrained model might have to be downloaded, and the large sets' cost lies in reading their files."""
    is_published_files = config.dataset.form == "files" and config.dataset.read is not None
    return not (config.data.features or config.model.name == "pretrained" or is_published_files)


class _TimedTrainer(Trainer):
    """It tells the time that grows with the number of examples from the time that does not."""

    over_examples = 0.0

    def infer(self, read: Callable[[Batch], Tensor], ids: Tensor | None = None) -> Tensor:
        return self._counted(super().infer, read, ids)

    def _pass(self, step: Step, streams: Sequence[Tensor]) -> Tensor:
        return self._counted(super()._pass, step, streams)

    def _counted(self, work: Callable[..., Tensor], *arguments: object) -> Tensor:
        start, result = time.perf_counter(), work(*arguments)
        result.cpu()  # waits for a GPU
        self.over_examples += time.perf_counter() - start
        return result

    def seconds(self, work: Callable[[], object], scale: float) -> float:
        """That the work would take on `scale` times the examples."""
        self.over_examples, start = 0.0, time.perf_counter()
        work()
        return time.perf_counter() - start + (scale - 1) * self.over_examples


def time_trial(config: TrialConfig, store: DataStore, warmup_only: bool = False) -> TrialCost:
    """With `warmup_only`, as a scorer runs: no evaluation, and nothing after the estimate of T."""
    with torch_defaults(config.train.threads or 1):
        dataset = _dataset_or_stand_in(config, store)
        ids, held_out, test_ids = choose_examples(dataset, config.data, config.seed)
        sample = _sample(config, dataset, ids[held_out:])
        scale = (len(ids) - held_out) / len(sample.train)
        Trainer(config, sample.train, sample.truth.noise)  # a worker imports what it needs only once
        start, trainer = time.perf_counter(), _TimedTrainer(config, sample.train, sample.truth.noise)
        overhead, evaluator = time.perf_counter() - start, Evaluator(sample, trainer.examples, None)
        warmup, later = _time_phases(trainer, scale, warmup_only)
        if warmup_only:
            return TrialCost(overhead, warmup, 0, 0, 0)
        evaluated = probe_size(len(ids) - held_out, sample.train.inference_batch) + held_out + len(test_ids)
        evaluation = min(_seconds(evaluator, trainer.method, False) for _ in range(2))
        evaluation *= evaluated / (len(evaluator.probe.y) + len(sample.validation) + len(sample.truth.test))
        overhead += evaluation + (_seconds(diagnose, trainer.method, evaluator) if config.train.diagnostics else 0)
    state, files = trainer.state_dict(), OTHER_BYTES + ROW_BYTES * config.length
    stopped = _bytes(state | {"optimizers": [], "average": []}) + files + ROW_BYTES // 3 * config.length
    kept = _bytes(state["optimizers"]) if config.train.extendable and trainer.is_extendable else 0
    return TrialCost(
        overhead,
        warmup + evaluation * config.train.warmup,
        later / config.train.epochs + evaluation,
        stopped,
        stopped + kept + PREDICTION_BYTES * len(test_ids),
    )


def _time_phases(trainer: _TimedTrainer, scale: float, warmup_only: bool) -> tuple[float, float]:
    """The seconds of the warm-up and of all that follows, by an epoch from the middle of each phase."""
    warmup, seconds = trainer.options.warmup, [0.0, 0.0]
    ends = list(itertools.accumulate((phase.epochs for phase in trainer.phases if phase.epochs), initial=0))
    for first, end in itertools.pairwise(ends):
        trainer.finished = first
        seconds[first > warmup] += trainer.seconds(trainer.prepare, scale)
        if warmup_only and first >= warmup:
            break
        for _ in range(2):  # the first one allocates, and chooses kernels
            trainer.finished = (first + end) // 2
            epoch = trainer.seconds(trainer.run_epoch, scale)
        seconds[first >= warmup] += epoch * (end - first)
    return seconds[0], seconds[1]


def _dataset_or_stand_in(config: TrialConfig, store: DataStore) -> Dataset:
    if not (extent := config.dataset.extent):
        return store.load(config.data.ref)
    *sizes, shape = extent
    images = [np.broadcast_to(np.zeros(shape, np.uint8), (size, *shape)) for size in sizes]  # type: ignore[arg-type]
    labels = [np.arange(len(part)) % config.dataset.classes for part in images]
    return Dataset(config.data.ref, config.dataset, images[0], labels[0], images[1], labels[1])


def _sample(config: TrialConfig, dataset: Dataset, ids: np.ndarray) -> Splits:
    is_slow = config.model.options.convolutional and choose_device(config.train.device).type == "cpu"
    ids = ids[: SAMPLE_BATCHES["slow" if is_slow else "quick"] * config.train.batch_size]
    images, labels = dataset.train_images[ids], dataset.train_labels[ids]
    if config.dataset.extent:
        images = np.random.default_rng(0).integers(256, size=images.shape, dtype=np.uint8)
    tested = math.ceil(len(ids) / 2)
    small = replace(dataset, train_images=images, train_labels=labels)
    small = replace(small, test_images=images[:tested], test_labels=labels[:tested])
    whole = {"train_size": None, "test_size": None, "imbalance": 1.0, "val_fraction": 0.0}
    return split(small, config.data.model_copy(update=whole), Symmetric(rate=0.2), config.seed)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _bytes(state: object) -> int:
    torch.save(state, buffer := io.BytesIO())
    return buffer.tell()
