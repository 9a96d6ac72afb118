"""A study's results, grouped over the seeds of each choice under each condition."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from noisylab.metric_names import EPOCHS, SUFFIXES, TITLES, own_names
from noisylab.spaces.labels import label
from noisylab.spaces.space import Objective, Settings
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import Entry, StudyStore


@dataclass(frozen=True, eq=False)
class SeedGroup:
    """One setting's trials. The manual calls it a setting."""

    trials: list[tuple[Entry, Result]]
    objective: Objective
    tuned: bool | None  # whether a search found it; None in a sweep

    @property
    def first(self) -> Entry:
        return self.trials[0][0]

    @property
    def condition(self) -> Settings:
        return self.first.condition

    @property
    def choice(self) -> Settings:
        return self.first.choice

    @property
    def method(self) -> str:
        return self.first.config["method.name"]

    @property
    def name(self) -> str:
        return (label(self.choice) or self.method) + {None: "", True: " (tuned)", False: " (untuned)"}[self.tuned]

    @functools.cached_property
    def completed(self) -> dict[int, Result]:
        return {entry.seed: result for entry, result in self.trials if result.status == Status.COMPLETED}

    @property
    def is_whole(self) -> bool:
        return len(self.completed) == len(self.trials)

    @property
    def unfinished(self) -> int:
        return sum(result.status == Status.UNFINISHED for _, result in self.trials)

    @property
    def failed(self) -> int:
        return len(self.trials) - len(self.completed) - self.unfinished

    @functools.cached_property
    def _finals(self) -> dict[int, dict]:
        return {seed: r.final_metrics(self.objective) | r.own_metrics for seed, r in self.completed.items()}

    def scores(self, metric: str) -> dict[int, float]:
        return {seed: final[metric] for seed, final in self._finals.items() if metric in final}

    def spread(self, metric: str) -> tuple[float, float]:
        return mean_and_std(self.scores(metric).values())

    def mean(self, metric: str) -> float:
        return self.spread(metric)[0]


def mean_and_std(values: Iterable[float]) -> tuple[float, float]:
    """NaN where there are too few values to say."""
    known = list(values)
    return float(np.mean(known)) if known else np.nan, float(np.std(known, ddof=1)) if len(known) > 1 else np.nan


def ranked(groups: Iterable[SeedGroup], metric: str = "objective") -> list[SeedGroup]:
    """Those whose every seed completed, the best first."""
    whole = [group for group in groups if group.is_whole and group.scores(metric)]
    return sorted(whole, key=lambda group: -group.mean(metric))


class StudyResults:
    def __init__(self, store: StudyStore) -> None:
        self.store, self.space = store, store.space
        self.results = {key: store.result(key) for key in store.entries}
        self.trials = [(entry, self.results[key]) for key, entry in store.entries.items()]
        searched = {entry.setting for entry, _ in self.trials if entry.role == "search"}
        self.is_search = bool(searched)
        self.own_metrics = own_names(row for _, result in self.trials for row in result.rows)
        self.tested = not any(result.rows and "test_acc" not in result.rows[0] for _, result in self.trials)
        self.validated = all(entry.config["data.val_fraction"] for entry, _ in self.trials)
        self.corrected = any(entry.config["validation.score"] == "corrected" for entry, _ in self.trials)
        # Without a test set, the noisy labels are all there is to measure on.
        accuracy = "test_acc" if self.tested else "val_acc"
        self.epochs = EPOCHS[self.space.objective if self.validated or self.space.objective != "best" else "last"]
        self.headline = accuracy + SUFFIXES[self.space.objective]
        self.accuracy = TITLES[accuracy if self.tested or self.validated else "train_acc"]
        self.measure = f"{self.accuracy}, {self.epochs}"
        # A search's own scores are biased upward, so only its reruns make groups.
        members: dict[str, list] = {}
        for entry, result in self.trials:
            if entry.role != "search":
                members.setdefault(entry.setting, []).append((entry, result))
        rivals: dict[str, list[SeedGroup]] = {}
        for name, trials in members.items():
            group = SeedGroup(trials, self.space.objective, name in searched if self.is_search else None)
            rivals.setdefault(repr(group.condition), []).append(group)
        self.conditions = list(rivals.values())  # each is the groups that compete under one condition
        self.groups = [group for rivals in self.conditions for group in rivals]
        self.picks = [group for rivals in self.conditions for group in ranked(rivals)[:1]]
