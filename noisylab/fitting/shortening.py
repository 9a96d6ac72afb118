"""Fewer epochs for a network that would overrun its share of the time budget."""

import math
import time
from dataclasses import replace

import torch

from noisylab.config.trial_config import TrialConfig
from noisylab.data import Examples
from noisylab.fitting.budget import Budget
from noisylab.fitting.search import Pick
from noisylab.isolation import torch_defaults
from noisylab.training.hardware import choose_threads
from noisylab.training.loop import Trainer

LEAST_SECONDS = 0.5  # less would save little, and leave a network that has learned nothing
TIMED_BATCHES = {"vectors": 16, "pixels": 2}


def shortened(pick: Pick, train: Examples, budget: Budget, share: float) -> Pick:
    """So that one run takes no more than that share of what is left, or else one epoch."""
    if math.isinf(seconds := max(LEAST_SECONDS, budget.share(share))) or pick.longest == 1:
        return pick
    affordable = max(1, int(seconds / _epoch_seconds(pick.config, train)))
    if affordable >= pick.longest:
        return pick
    budget.shortened.add("the networks' epochs")

    def scaled(epochs: int) -> int:
        return math.ceil(epochs * affordable / pick.longest)

    # The warm-up, the schedule and the span of the average all shrink with the run.
    options = pick.config.train
    options = options.model_copy(update={"warmup": scaled(options.warmup), "epochs": scaled(options.epochs)})
    return Pick(pick.name, replace(pick.config, train=options), scaled(pick.epochs), affordable)


def _epoch_seconds(config: TrialConfig, train: Examples) -> float:
    size = TIMED_BATCHES["vectors" if config.gives_vectors else "pixels"] * config.train.batch_size
    sample = train[torch.arange(min(size, len(train)))]
    with torch_defaults(choose_threads(config)):
        trainer = Trainer(config, sample)
        trainer.run(1)  # the first one allocates, and chooses kernels
        start = time.perf_counter()
        trainer.run(2)
    return (time.perf_counter() - start) * len(train) / len(sample)
