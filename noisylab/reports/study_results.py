"""A study's results, grouped into settings: a choice under a condition, over its seeds."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from noisylab.spaces.labels import label
from noisylab.spaces.space import Objective, Settings
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import Entry, StudyStore

SCORES = {"test_acc": "last epoch", "test_acc_last10": "last 10 epochs", "test_acc_selected": "selected epoch"}
HEADLINES = {"last": "test_acc", "last10": "test_acc_last10", "best": "test_acc_selected"}


@dataclass(frozen=True, eq=False)
class SeedGroup:
    condition: Settings
    choice: Settings
    trials: list[tuple[Entry, Result]]
    objective: Objective

    @functools.cached_property
    def completed(self) -> dict[int, Result]:
        return {entry.seed: result for entry, result in self.trials if result.status == Status.COMPLETED}

    @property
    def unfinished(self) -> int:
        return sum(result.status == Status.UNFINISHED for _, result in self.trials)

    @property
    def failed(self) -> int:
        return len(self.trials) - len(self.completed) - self.unfinished

    @property
    def published(self) -> Settings:
        return self.trials[0][0].published

    @property
    def name(self) -> str:
        return label(self.choice) or self.trials[0][0].config["method.name"]

    @functools.cached_property
    def _summaries(self) -> dict[int, dict]:
        return {seed: r.summary() | {"val_score": r.score(self.objective)} for seed, r in self.completed.items()}

    def scores(self, metric: str) -> dict[int, float]:
        return {seed: summary[metric] for seed, summary in self._summaries.items() if summary[metric] is not None}

    def spread(self, metric: str) -> tuple[float, float]:
        return mean_and_std(self.scores(metric).values())


def mean_and_std(values: Iterable[float | None]) -> tuple[float, float]:
    """NaN where there are too few values to say."""
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else np.nan, float(np.std(known, ddof=1)) if len(known) > 1 else np.nan


class StudyResults:
    def __init__(self, store: StudyStore) -> None:
        self.store, self.space = store, store.space
        self.results = {key: store.result(key) for key in store.entries}
        self.trials = [(entry, self.results[key]) for key, entry in store.entries.items()]
        self.is_search = any(entry.role == "search" for entry, _ in self.trials)
        # Without a test set, the validation score is all there is to show.
        self.tested = not any(result.rows and "test_acc" not in result.rows[0] for _, result in self.trials)
        self.headline = HEADLINES[self.space.objective] if self.tested else "val_score"
        self.measure = f"test accuracy, {SCORES[self.headline]}" if self.tested else "validation score"
        # A search's own scores are biased upward, so only its reruns make settings.
        settings: dict[str, SeedGroup] = {}
        for entry, result in self.trials:
            if entry.role != "search":
                name = repr((entry.condition, entry.choice))
                setting = settings.setdefault(name, SeedGroup(entry.condition, entry.choice, [], self.space.objective))
                setting.trials.append((entry, result))
        self.conditions: dict[str, list[SeedGroup]] = {}
        for setting in settings.values():
            self.conditions.setdefault(label(setting.condition), []).append(setting)
        self.settings = [setting for rivals in self.conditions.values() for setting in rivals]
        self.picks = {pick for rivals in self.conditions.values() if (pick := self._pick(rivals))}

    def validation(self, setting: SeedGroup) -> float:
        return setting.spread("val_score")[0]

    def _pick(self, rivals: list[SeedGroup]) -> SeedGroup | None:
        """The best by validation score among the settings whose every seed completed."""
        sound = [s for s in rivals if len(s.completed) == len(s.trials) and not np.isnan(self.validation(s))]
        return max(sound, key=self.validation, default=None)
