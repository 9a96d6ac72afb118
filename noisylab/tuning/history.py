"""A search's history in Optuna's terms, rebuilt from the folder."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from noisylab.files import atomic
from noisylab.training.results import Objective, Result, Status
from noisylab.tuning.record import Record, label
from noisylab.tuning.space import Space

STATES = {Status.COMPLETED: TrialState.COMPLETE, Status.PRUNED: TrialState.PRUNED}


def distributions(space: Space) -> dict[str, BaseDistribution]:
    def distribution(axis: object) -> BaseDistribution:
        if not isinstance(axis, Mapping):
            return CategoricalDistribution(axis if isinstance(axis, list) else [axis])  # type: ignore[list-item]
        kind = IntDistribution if axis["integer"] else FloatDistribution
        return kind(axis["low"], axis["high"], log=axis["log"])

    return {key: distribution(axis) for key, axis in space.choices[0].items()}


def outcome(result: Result, objective: Objective) -> tuple[TrialState, float | None, dict[int, float]]:
    """State, value and intermediate values. A trial that diverged or raised has failed, and has no value."""
    state = STATES.get(result.status, TrialState.FAIL)
    scores = [row["val_score"] for row in result.rows if not row["warmup"]]
    return state, None if state == TrialState.FAIL else result.score(objective), dict(enumerate(scores, 1))


def rebuild(record: Record, results: Mapping[str, Result]) -> dict[str, optuna.Study]:
    """One Optuna study per condition, by the condition's label."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    studies: dict[str, optuna.Study] = {}
    axes = distributions(record.space)
    for entry in record.entries.values():
        if entry.role != "search" or results[entry.key].status == Status.UNFINISHED:
            continue
        name = label(entry.condition)
        if name not in studies:
            studies[name] = optuna.create_study(study_name=name or record.space.title, direction="maximize")
        state, value, steps = outcome(results[entry.key], record.space.objective)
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


def export(studies: Mapping[str, optuna.Study], path: Path) -> None:
    """Write the SQLite file that optuna-dashboard opens."""
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch, path.name)
        storage = optuna.storages.RDBStorage(f"sqlite:///{database}")
        for study in studies.values():
            copy = optuna.create_study(storage=storage, study_name=study.study_name, direction="maximize")
            copy.add_trials(study.trials)
        storage.engine.dispose()
        with atomic(path) as file:
            file.write(database.read_bytes())


def importances(study: optuna.Study) -> dict[str, float]:
    """Each parameter's share of the variation, by fANOVA. Empty if there are too few trials to say.

    Most trials are pruned, so all are compared at the last epoch that every one of them reached.
    """
    trials = [t for t in study.trials if t.value is not None and t.intermediate_values]
    if len(trials) < 5:
        return {}
    common = min(t.last_step or 1 for t in trials)
    level = optuna.create_study(direction="maximize")
    for trial in trials:
        value = trial.intermediate_values[common]
        level.add_trial(optuna.trial.create_trial(value=value, params=trial.params, distributions=trial.distributions))
    if len({trial.value for trial in level.trials}) < 2:
        return {}
    return optuna.importance.get_param_importances(level, evaluator=optuna.importance.FanovaImportanceEvaluator(seed=0))
