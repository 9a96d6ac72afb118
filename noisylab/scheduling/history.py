"""A search's history in Optuna's terms, rebuilt from the folder."""

import logging
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from noisylab.isolation import log_level
from noisylab.scheduling.forecast import MIN_EPOCHS, forecast_score
from noisylab.spaces.labels import label
from noisylab.spaces.space import Objective, Settings, as_list
from noisylab.storage.results import Result, Rule, Status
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


def merit(result: Result, epochs: int, objective: Objective) -> tuple[int, float]:
    """What orders a search's trials: how far each got, and then its score or its forecast."""
    value = outcome(result, epochs, objective)[1]
    is_sound = result.status == Status.COMPLETED or (result.verdict and result.verdict.rule == Rule.RANK)
    if value is None or not is_sound:
        return 0, 0.0
    return (sys.maxsize if result.status == Status.COMPLETED else result.epochs), value


def rebuild(
    store: StudyStore, results: Mapping[str, Result], name_of: Callable[[Settings], str] = label
) -> dict[str, optuna.Study]:
    """One Optuna study per condition and arm. It is for people, so it holds measured scores and no forecasts."""
    studies: dict[str, optuna.Study] = {}
    arms, objective = [distributions(axes) for axes in store.space.choices], store.space.objective
    for entry in store.entries.values():
        if entry.role != "search" or (result := results[entry.key]).status == Status.UNFINISHED:
            continue
        axes, name = arms[entry.arm], name_of(entry.condition)
        if len(arms) > 1:
            name += f" | {entry.arm + 1}. {name_of({k: v for k, v in entry.choice.items() if axes[k].single()})}"
        if name not in studies:
            studies[name] = optuna.create_study(study_name=name or store.space.title, direction="maximize")
        trial = optuna.trial.create_trial(
            state=STATES.get(result.status, TrialState.FAIL),
            value=result.score(objective) if result.status in STATES else None,
            params=entry.proposal,
            distributions={key: axes[key] for key in entry.proposal},
            intermediate_values={row["epoch"]: row["val_score"] for row in result.rows},
            user_attrs={
                "key": entry.key,
                "reason": result.reason,
                "merit": merit(result, entry.config["train.epochs"], objective),
            },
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
