"""Training without a part of the examples, in order to predict that part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from scipy.optimize import minimize_scalar
from torch import Tensor

from noisylab.config.trial_config import TrialConfig
from noisylab.data import Examples
from noisylab.fitting.posterior import Posterior, posterior
from noisylab.fitting.search import Pick
from noisylab.training.evaluation import predict, share
from noisylab.training.loop import Trainer

CALIBRATION_EXAMPLES = 2000  # enough to set one temperature


def cross_validate(pick: Pick, train: Examples) -> tuple[Posterior, float]:
    """The posterior, and the accuracy on the given labels of examples that were held out."""
    folds = _folds(pick.config, train)
    log_p = torch.empty(len(train), pick.config.dataset.classes)
    for fold in folds.unique():
        log_p[folds == fold] = _predict_part(pick.config, pick.epochs, train, folds == fold)
    found = posterior(log_p, train.labels, folds, _vectors(train) if pick.config.gives_vectors else None)
    return found, share(log_p.argmax(dim=1) == train.labels)


@dataclass(frozen=True)
class Rehearsal:
    """The final training, done without the examples on which it is then judged."""

    pick: Pick
    ids: Tensor  # of those examples
    log_p: Tensor

    def accuracy(self, classes: Tensor) -> float:
        """Expected, under these chances [N, C] of each example's class."""
        return classes[self.ids].gather(1, self.log_p.argmax(dim=1, keepdim=True)).mean().item()

    def temperature(self, classes: Tensor) -> float:
        """At which its confidence fits those chances. Corrected labels are too easy, and leave it too sure."""

        def loss(log_temperature: float) -> float:
            return F.cross_entropy(self.log_p / math.exp(log_temperature), classes[self.ids]).item()

        return math.exp(minimize_scalar(loss, bounds=(-2, 4), method="bounded").x)


def best_on_corrected(rivals: Sequence[Pick], train: Examples, found: Posterior) -> Rehearsal:
    """The rival that learns most from the corrected labels, by its expected accuracy on the first fold."""
    corrected, folds = replace(train, labels=found.classes.argmax(dim=1)), _folds(rivals[0].config, train)

    def rehearse(pick: Pick, fold: int) -> Rehearsal:
        ids = (folds == fold).nonzero().squeeze(1)
        return Rehearsal(pick, ids, _predict_part(pick.config, pick.longest, corrected, folds == fold))

    parts = [max((rehearse(pick, 0) for pick in rivals), key=lambda part: part.accuracy(found.classes))]
    while len(parts) <= folds.max() and sum(len(part.ids) for part in parts) < CALIBRATION_EXAMPLES:
        parts.append(rehearse(parts[0].pick, len(parts)))
    return Rehearsal(parts[0].pick, torch.cat([part.ids for part in parts]), torch.cat([part.log_p for part in parts]))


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
