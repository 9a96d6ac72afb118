"""The tables of a study: those for programs, with fractions, and those for readers, in percent."""

import numpy as np
import pandas as pd

from noisylab.metric_names import EPOCHS, TEST_SCORES
from noisylab.reports.comparisons import Difference, reference_for
from noisylab.reports.study_results import SeedGroup, StudyResults, ranked
from noisylab.spaces.labels import label
from noisylab.storage.results import Status

TRIAL_COLUMNS = ["key", "status", "reason", "epochs", "objective", "val_acc", *TEST_SCORES]


def trials_table(study: StudyResults) -> pd.DataFrame:
    picked = {entry.key for group in study.picks for entry, _ in group.trials}
    rows = [
        {"key": entry.key}
        | result.summary()
        | result.final_metrics(study.space.objective)
        | {"picked": entry.key in picked, "role": entry.role}
        | ({"code": entry.code.digest} if entry.code else {})
        | entry.config
        for entry, result in study.trials
    ]
    table = pd.DataFrame(rows)
    return table.reindex(columns=[*TRIAL_COLUMNS, *table.columns.difference(TRIAL_COLUMNS, sort=False)])


def means_of(group: SeedGroup, study: StudyResults) -> dict[str, float]:
    """Under the names that summary.csv and MLflow share."""
    return {f"{metric}_mean": group.mean(metric) for metric in ("objective", study.headline, *TEST_SCORES)}


def summary_table(study: StudyResults) -> pd.DataFrame:
    axes = dict.fromkeys(key for group in study.groups for key in (*group.condition, *group.choice))
    f1 = [study.headline.replace("test_acc", "test_f1")] if study.tested else []
    rows = []
    for group in study.groups:
        row = axes | group.condition | group.choice
        for metric in dict.fromkeys((*TEST_SCORES, study.headline, "objective", *f1, *study.own_metrics)):
            row[f"{metric}_mean"], row[f"{metric}_std"] = group.spread(metric)
        row |= {"seeds_finished": len(group.completed), "seeds_failed": group.failed}
        row |= {"seeds_unfinished": group.unfinished, "picked": group in study.picks}
        rows.append(row | {f"published_{key}": value for key, value in group.first.published.items()})
    return pd.DataFrame(rows)


def percent(mean: float, std: float | None = None) -> str:
    if np.isnan(mean):
        return "–"
    return f"{100 * mean:.1f}" + ("" if std is None or np.isnan(std) else f" ± {100 * std:.1f}")


def seeds_note(group: SeedGroup) -> str:
    missing = {"failed": group.failed, "unfinished": group.unfinished}
    notes = [f"{count} {what}" for what, count in missing.items() if count]
    return f"{len(group.completed)} of {len(group.trials)}" + (f" ({', '.join(notes)})" if notes else "")


def results_table(study: StudyResults) -> pd.DataFrame:
    """In each condition the pick comes first, and so does the accuracy at the objective's epochs."""
    columns = {study.headline: study.epochs} | (TEST_SCORES if study.tested else {})
    if not study.validated and study.space.objective != "best":
        columns.pop("test_acc_selected", None)
    rows = []
    for rivals in study.conditions:
        for group in dict.fromkeys([*ranked(rivals), *rivals]):
            row = {"condition": label(group.condition), "setting": group.name}
            row |= {epochs: percent(*group.spread(metric)) for metric, epochs in columns.items()}
            if study.validated:
                row["objective"] = percent(group.mean("objective")) + (" (best)" if group in study.picks else "")
            row["seeds"] = seeds_note(group)
            if paper := group.first.published:
                row["published"] = f"{percent(paper['mean'], paper['std'])} ({paper['source']})"
            rows.append(row)
    return pd.DataFrame(rows).fillna("")


def objective_note(study: StudyResults) -> str:
    if not study.validated:
        return "There is no validation split, so no epoch and no setting is selected."
    meaning = "the accuracy measured on noisy validation labels"
    if study.corrected:
        meaning = "an estimate of clean accuracy from noisy validation labels and an estimated T, which can pass 100"
    return f"The objective ranks settings. It is the validation score ({EPOCHS[study.space.objective]}): {meaning}."


def paired_table(study: StudyResults) -> pd.DataFrame:
    """Differences from the reference, seed by seed."""
    rows, totals = [], dict[str, list]()
    for rivals in study.conditions:
        for group in rivals:
            if (reference := reference_for(group, rivals, study.space.reference)) is None:
                continue
            gap = Difference.between(group, reference, study.headline)
            names = {"condition": label(group.condition), "setting": group.name, "against": reference.name}
            rows.append(names | _cells(gap, len(group.trials)))
            own = {key: value for key, value in group.choice.items() if reference.choice.get(key) != value}
            totals.setdefault(label(own), []).append((gap, len(group.trials)))
    for name, parts in totals.items():
        if len(parts) > 1:  # seeds repeat across the parts, so the pairs are not independent: no interval
            pooled = _cells(Difference([gap for part, _ in parts for gap in part.gaps]), sum(n for _, n in parts))
            rows.append(
                {"condition": "all", "setting": name, "against": "its reference"} | pooled | {"95% interval": ""}
            )
    return pd.DataFrame(rows)


def _cells(gap: Difference, seeds: int) -> dict[str, str]:
    paired = len(gap.gaps)
    unpaired = f" ({seeds - paired} more failed or unfinished)" if paired < seeds else ""
    wins = f"{sum(value > 0 for value in gap.gaps)} of {paired}{unpaired}"
    return {"difference": gap.points, "95% interval": gap.interval, "wins": wins}


def stops_table(study: StudyResults) -> pd.DataFrame:
    """Epochs count from the start of the warm-up, as in the reasons, the curves and MLflow."""
    rows = [
        {
            "trial": entry.name,
            "status": result.status.value,
            "epochs run": len(result.rows),
            "epochs saved": entry.length - len(result.rows) if result.status.is_result else 0,
            "reason": result.reason,
        }
        for entry, result in study.trials
        if result.status not in (Status.COMPLETED, Status.UNFINISHED)
    ]
    return pd.DataFrame(rows)
