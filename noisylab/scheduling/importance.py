"""Which of a search's parameters mattered, and how sure its trials can be of that."""

import warnings
from dataclasses import dataclass

import numpy as np
import optuna
from optuna.importance import PedAnovaImportanceEvaluator

RESAMPLES = 30
MIN_TRIALS = 10
SURE = 0.9  # the share of resamples in which a parameter must come first


@dataclass(frozen=True)
class Importance:
    keys: list[str]
    shares: np.ndarray  # [resamples, keys]

    @property
    def leader(self) -> str | None:
        wins = np.bincount(self.shares.argmax(axis=1)) / len(self.shares)
        return self.keys[wins.argmax()] if wins.max() >= SURE else None


def importance_in(search: optuna.Study) -> Importance | None:
    """By PED-ANOVA (Watanabe et al. 2023), which asks where the best third lies and so needs only the trials' order.

    That suits a search in which most trials are pruned. None if there is too little to compare.
    """
    trials = [trial for trial in search.trials if trial.value is not None]
    if len(trials) < MIN_TRIALS:
        return None
    trials.sort(key=lambda trial: trial.user_attrs["merit"])
    axes = {key: axis for key, axis in trials[0].distributions.items() if all(key in trial.params for trial in trials)}
    axes = {key: axis for key, axis in axes.items() if not axis.single()}
    if len(axes) < 2:
        return None
    ranks = [
        optuna.trial.create_trial(value=rank, params={key: trial.params[key] for key in axes}, distributions=axes)
        for rank, trial in enumerate(trials)
    ]
    shares = []
    for sample in np.random.default_rng(0).integers(len(ranks), size=(RESAMPLES, len(ranks))):
        resampled = optuna.create_study(direction="maximize")
        resampled.add_trials([ranks[place] for place in sample])
        with warnings.catch_warnings(action="ignore"):
            evaluator = PedAnovaImportanceEvaluator(target_quantile=1 / 3)
            found = optuna.importance.get_param_importances(resampled, evaluator=evaluator)
        shares.append([found.get(key, 0) for key in axes])
    return Importance(list(axes), np.array(shares))
