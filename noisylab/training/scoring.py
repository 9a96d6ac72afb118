"""The matrix that corrects the validation score."""

import functools
from pathlib import Path

import torch
from torch import Tensor

from noisylab.config.spec import TrialSpec
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.storage.tensors import computed_once
from noisylab.training.hardware import precision_of
from noisylab.training.loop import Trainer

MIN_SINGULAR_VALUE = 0.05  # below this, the inverse amplifies the validation noise more than twentyfold


def score_correction(scorer: TrialSpec | None, store: DataStore, shared: Path | None) -> Tensor | None:
    """inverse(T), or None where the score is plain accuracy."""
    if scorer is None:
        return None
    estimate = functools.partial(_estimate, scorer.config, store)
    name = f"scoring-{scorer.key}-{precision_of(scorer.config)}.pt"
    matrix = computed_once(shared / name, estimate) if shared else estimate()
    return None if torch.linalg.svdvals(matrix).min() < MIN_SINGULAR_VALUE else torch.linalg.inv(matrix)


def _estimate(config: TrialConfig, store: DataStore) -> Tensor:
    trainer = Trainer.of(config, store)
    trainer.run(config.train.warmup)
    trainer.prepare()
    return trainer.method.get_buffer("transition.matrix").cpu()
