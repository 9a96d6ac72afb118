"""A search's history in Optuna's terms, rebuilt from the folder."""

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.importance import FanovaImportanceEvaluator
from optuna.trial import TrialState

from noisylab.isolation import log_level
from noisylab.scheduling.forecast import MIN_EPOCHS, forecast_score
from noisylab.spaces.labels import label
from noisylab.spaces.space import Objective, Settings, as_list
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import StudyStore

STATES = {Status.COMPLETED: TrialState.COMPLETE, Status.PRUNED: TrialState.PRUNED}


@contextmanager
def quiet_optuna() -> Iterator[None]:
    with log_level("optuna", logging.ERROR):
        yield


def distributions(axes: Settings) -> dict[str, BaseDistribution]:
    def distribution(axis: object) -> BaseDistribution:
        if not isinstance(axis, Mapping):
            return CategoricalDistribution(as_list(axis))
        kind = IntDistribution if axis["integer"] else FloatDistribution
        return kind(axis["low"], axis["high"], log=axis["log"])

    return {key: distribution(axis) for key, axis in axes.items()}


def outcome(result: Result, epochs: int, objective: Objective) -> tuple[TrialState, float | None, dict[int, float]]:
    """State, value and intermediate values. A trial that diverged or raised has failed, and has no value.

    TPE ranks pruned trials by their last intermediate value, so these are the forecasts and not the raw scores.
    """
    state, warmup = STATES.get(result.status, TrialState.FAIL), len(result.rows) - result.epochs
    steps = {
        e: forecast_score(result.rows[: warmup + e], epochs, objective) for e in range(MIN_EPOCHS, result.epochs + 1)
    }
    value = steps.get(result.epochs) if state == TrialState.PRUNED else result.score(objective)
    return state, None if state == TrialState.FAIL else value, steps


def rebuild(store: StudyStore, results: Mapping[str, Result]) -> dict[str, optuna.Study]:
    """One Optuna study per condition and arm, by their label."""
    studies: dict[str, optuna.Study] = {}
    arms = [distributions(axes) for axes in store.space.choices]
    for entry in store.entries.values():
        if entry.role != "search" or results[entry.key].status == Status.UNFINISHED:
            continue
        axes, fixed = arms[entry.arm], {k: v for k, v in entry.choice.items() if arms[entry.arm][k].single()}
        name = label(entry.condition) + (f" | {entry.arm + 1}. {label(fixed)}" if len(arms) > 1 else "")
        if name not in studies:
            studies[name] = optuna.create_study(study_name=name or store.space.title, direction="maximize")
        state, value, steps = outcome(results[entry.key], entry.config["train.epochs"], store.space.objective)
        trial = optuna.trial.create_trial(
            state=state,
            value=value,
            params=entry.proposal,
            distributions={key: axes[key] for key in entry.proposal},
            intermediate_values=steps,
            user_attrs={"key": entry.key, "reason": results[entry.key].reason},
        )
        studies[name].add_trial(trial)
    return studies


def as_database(studies: Mapping[str, optuna.Study]) -> bytes:
    """The SQLite file that optuna-dashboard opens."""
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, "optuna.db")
        storage = optuna.storages.RDBStorage(f"sqlite:///{database}")
        for study in studies.values():
            copy = optuna.create_study(storage=storage, study_name=study.study_name, direction="maximize")
            copy.add_trials(study.trials)
        storage.engine.dispose()
        return database.read_bytes()


def importances(study: optuna.Study) -> dict[str, float]:
    """Each parameter's share of the variation, by fANOVA. Empty if there are too few trials to say.

    Optuna would use completed trials only, but most are pruned. Those count with their forecast.
    """
    scored = optuna.create_study(direction="maximize")
    for trial in (trial for trial in study.trials if trial.value is not None):
        varied = {key: axis for key, axis in trial.distributions.items() if not axis.single()}
        params = {key: trial.params[key] for key in varied}
        scored.add_trial(optuna.trial.create_trial(value=trial.value, params=params, distributions=varied))
    if len({trial.value for trial in scored.trials}) < 5:
        return {}
    return optuna.importance.get_param_importances(scored, evaluator=FanovaImportanceEvaluator(seed=0))
