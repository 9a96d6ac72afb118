"""Training without a part of the examples, in order to predict that part."""

from dataclasses import dataclass

import torch
from torch import Tensor

from noisylab.config.trial_config import TrialConfig
from noisylab.console import steps, working
from noisylab.data import Examples
from noisylab.devices import choose_device
from noisylab.fitting.budget import Budget
from noisylab.fitting.learners import Kind, kinds_for, learn
from noisylab.fitting.posterior import Posterior, as_accurate, posterior
from noisylab.fitting.search import Pick
from noisylab.fitting.shortening import shortened
from noisylab.isolation import torch_defaults
from noisylab.methods import Method
from noisylab.training.evaluation import predict
from noisylab.training.hardware import choose_threads
from noisylab.training.loop import Trainer

FLOOR = -12.0  # of a log-probability: no opinion rules a class out
NETWORK_SHARE, LEARNERS_SHARE = 0.25, 0.25  # of the time that is left


@dataclass(frozen=True)
class CrossValidation:
    folds: Tensor  # [N]
    learners: dict[Kind, Tensor]  # the log-probabilities of those that kept up with the network
    posterior: Posterior
    is_judged: Tensor  # [N]; not where the other folds have no example of its class


def cross_validate(pick: Pick, train: Examples, budget: Budget, groups: Tensor | None = None) -> CrossValidation:
    count = 5 if pick.config.gives_vectors and len(train) <= 100_000 else 3
    pick = shortened(pick, train, budget, NETWORK_SHARE / (count - 1))
    config, labels, classes = pick.config, train.labels, pick.config.dataset.classes
    folds, seconds = deal_folds(labels, groups, count), budget.share(LEARNERS_SHARE / count)
    vectors = vectors_of(train) if config.gives_vectors else None
    network, is_judged = torch.empty(len(train), classes), torch.empty(len(train), dtype=torch.bool)
    learners = {kind: torch.empty_like(network) for kind in (kinds_for(classes) if config.gives_vectors else [])}
    for fold in steps(range(int(folds.max()) + 1), "cross-validating"):
        part = folds == fold
        network[part] = predict_part(config, pick.epochs, train, part)
        is_judged[part] = torch.isin(labels[part], labels[~part])
        if vectors is None or len(labels[~part].unique()) < 2:
            learners = {}
            continue
        for kind, log_p in learners.items():
            learner = learn(kind, vectors[~part], labels[~part], classes, config.seed, seconds / len(learners))
            log_p[part] = learner.log_p(vectors[part])
            if learner.is_cut_short:
                budget.shortened.add("the other learners' examples")
        if fold == 0:
            learners = _keeping_up(learners, network, labels, part)
    opinions = [log_p.clamp_min(FLOOR) for log_p in (network, *learners.values())]
    with working("estimating the noise"):
        return CrossValidation(folds, learners, posterior(opinions, labels, folds, vectors, groups), is_judged)


def deal_folds(labels: Tensor, groups: Tensor | None, count: int) -> Tensor:
    """Each class is dealt out evenly, the largest groups first, and no group is parted."""
    if groups is None:
        return labels.argsort(stable=True).argsort() % count
    _, group, sizes = groups.unique(return_inverse=True, return_counts=True)
    first = torch.full_like(sizes, len(labels)).scatter_reduce(0, group, torch.arange(len(labels)), "amin")
    order = first.argsort()  # which is random, as the examples' is
    order = order[(labels[first] * (len(labels) + 1) - sizes)[order].argsort(stable=True)]
    return (order.argsort() % count)[group]


def trained(config: TrialConfig, epochs: int, examples: Examples) -> Method:
    with torch_defaults(choose_threads(config)):
        return Trainer(config, examples).run(epochs)


def predict_part(config: TrialConfig, epochs: int, train: Examples, part: Tensor) -> Tensor:
    method = trained(config, epochs, train[(~part).nonzero().squeeze(1)])
    held_out = train[part.nonzero().squeeze(1)].to(choose_device(config.train.device))
    with torch.no_grad():
        return predict(method, held_out).log_softmax(dim=1).cpu()


def vectors_of(examples: Examples) -> Tensor:
    assert isinstance(examples.images, Tensor)
    return (examples.images.flatten(1) - examples.mean).div_(examples.std)


def _keeping_up(learners: dict[Kind, Tensor], network: Tensor, labels: Tensor, part: Tensor) -> dict[Kind, Tensor]:
    """One that is clearly behind on the first fold is not worth the time of the others."""
    predictions = [log_p[part].argmax(dim=1) for log_p in (network, *learners.values())]
    best = max(predictions, key=lambda predicted: int((predicted == labels[part]).sum()))
    return {
        kind: log_p
        for (kind, log_p), predicted in zip(learners.items(), predictions[1:], strict=True)
        if as_accurate(predicted, best, labels[part], errors=3)
    }
