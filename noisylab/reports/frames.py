"""A study as data frames."""

import functools

import pandas as pd

from noisylab.reports import tables
from noisylab.reports.study_results import StudyResults


class StudyFrames:
    def __init__(self, study: StudyResults) -> None:
        self._study = study

    @functools.cached_property
    def trials(self) -> pd.DataFrame:
        """As in trials.csv."""
        return tables.trials_table(self._study)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """As in summary.csv."""
        return tables.summary_table(self._study)

    @functools.cached_property
    def curves(self) -> pd.DataFrame:
        """A row per trial and epoch."""
        return self._beside_the_axes({entry.key: result.rows for entry, result in self._study.trials})

    @functools.cached_property
    def classes(self) -> pd.DataFrame:
        """A row per completed trial and class of the test set."""
        found = {key: self._study.store.trial(key).test_classes() for key in self._study.results}
        rows = {key: [{"class": name} | scores for name, scores in each.items()] for key, each in found.items()}
        return self._beside_the_axes(rows)

    def _beside_the_axes(self, rows: dict[str, list[dict]]) -> pd.DataFrame:
        entries = self._study.store.entries.values()
        axes = dict.fromkeys(key for entry in entries for key in ("method.name", *entry.condition, *entry.choice))
        records = []
        for entry in entries:
            values = entry.config | entry.condition
            place = {"key": entry.key, "role": entry.role} | {key: values.get(key) for key in (*axes, "seed")}
            records += [place | row for row in rows[entry.key]]
        return pd.DataFrame(records)
