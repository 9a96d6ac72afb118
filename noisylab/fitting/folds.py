"""Training without a part of the examples, in order to predict that part."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from noisylab.config.trial_config import TrialConfig
from noisylab.data import Examples
from noisylab.fitting.posterior import Posterior, posterior
from noisylab.fitting.search import Pick
from noisylab.training.evaluation import predict
from noisylab.training.loop import Trainer


def cross_validate(pick: Pick, train: Examples) -> Posterior:
    folds = _folds(pick.config, train)
    log_p = torch.empty(len(train), pick.config.dataset.classes)
    for fold in folds.unique():
        log_p[folds == fold] = _predict_part(pick.config, pick.epochs, train, folds == fold)
    return posterior(log_p, train.labels, folds, _vectors(train) if pick.config.gives_vectors else None)


def best_on_corrected(rivals: Sequence[Pick], train: Examples, found: Posterior) -> Pick:
    """The rival that learns most from the corrected labels, by its expected accuracy on one fold."""
    corrected, part = replace(train, labels=found.classes.argmax(dim=1)), _folds(rivals[0].config, train) == 0

    def expected_accuracy(pick: Pick) -> float:
        predicted = _predict_part(pick.config, pick.longest, corrected, part).argmax(dim=1, keepdim=True)
        return found.classes[part].gather(1, predicted).mean().item()

    return max(rivals, key=expected_accuracy)


def _folds(config: TrialConfig, train: Examples) -> Tensor:
    count = 5 if config.gives_vectors and len(train) <= 100_000 else 3
    return train.labels.argsort(stable=True).argsort() % count  # each class is dealt out evenly


def _predict_part(config: TrialConfig, epochs: int, train: Examples, part: Tensor) -> Tensor:
    trainer = Trainer(config, train[(~part).nonzero().squeeze(1)])
    method, held_out = trainer.run(epochs), train[part.nonzero().squeeze(1)].to(trainer.device)
    with torch.no_grad():
        return predict(method, held_out).log_softmax(dim=1).cpu()


def _vectors(examples: Examples) -> Tensor:
    assert isinstance(examples.images, Tensor)
    return (examples.images.flatten(1) - examples.mean).div_(examples.std)
