"""The tables of a study: those for programs, with fractions, and those for readers, in percent."""

import shlex

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from noisylab.reports.study_results import SCORES, SeedGroup, StudyResults, mean_and_std
from noisylab.spaces.labels import label, matches
from noisylab.spaces.space import Space
from noisylab.storage.results import Status
from noisylab.storage.study_store import Entry

TRIAL_COLUMNS = ["key", "status", "reason", "epochs", "val_acc", *SCORES]


def trials_table(study: StudyResults) -> pd.DataFrame:
    rows = [
        {"key": entry.key}
        | result.summary()
        | {"val_score": result.score(study.space.objective), "role": entry.role}
        | entry.config
        for entry, result in study.trials
    ]
    table = pd.DataFrame(rows)
    return table.reindex(columns=[*TRIAL_COLUMNS, *table.columns.difference(TRIAL_COLUMNS, sort=False)])


def summary_table(study: StudyResults) -> pd.DataFrame:
    axes = dict.fromkeys(key for s in study.settings for key in (*s.condition, *s.choice))
    rows = []
    for setting in study.settings:
        row = axes | setting.condition | setting.choice
        for metric in SCORES:
            row[f"{metric}_mean"], row[f"{metric}_std"] = setting.spread(metric)
        row |= {"seeds_finished": len(setting.completed), "seeds_failed": setting.failed}
        row |= {"seeds_unfinished": setting.unfinished, "val_score_mean": study.validation(setting)}
        rows.append(
            row | {"picked": setting in study.picks} | {f"published_{k}": v for k, v in setting.published.items()}
        )
    return pd.DataFrame(rows)


def percent(mean: float, std: float | None = None) -> str:
    if np.isnan(mean):
        return "–"
    return f"{100 * mean:.1f}" + ("" if std is None or np.isnan(std) else f" ± {100 * std:.1f}")


def seeds_note(setting: SeedGroup) -> str:
    missing = {"failed": setting.failed, "unfinished": setting.unfinished}
    notes = [f"{count} {what}" for what, count in missing.items() if count]
    return f"{len(setting.completed)} of {len(setting.trials)}" + (f" ({', '.join(notes)})" if notes else "")


def results_table(study: StudyResults) -> pd.DataFrame:
    rows = []
    for setting in study.settings:
        row = {"condition": label(setting.condition), "setting": setting.name}
        row |= {title: percent(*setting.spread(metric)) for metric, title in SCORES.items() if study.tested}
        row["val. score"] = percent(study.validation(setting)) + (" (best)" if setting in study.picks else "")
        row["seeds"] = seeds_note(setting)
        if paper := setting.published:
            row["published"] = f"{percent(paper['mean'], paper['std'])} ({paper['source']})"
        rows.append(row)
    return pd.DataFrame(rows).fillna("")


def reference_for(setting: SeedGroup, rivals: list[SeedGroup], space: Space) -> SeedGroup | None:
    """The rival that is the space's reference and, where there are several, is otherwise like this setting."""
    wanted = space.reference
    named = [r for r in rivals if all(matches(r.trials[0][0].config.get(k), value) for k, value in wanted.items())]
    if not wanted or not named:
        return rivals[0] if setting is not rivals[0] else None
    if setting in named:
        return None
    return max(named, key=lambda rival: sum(setting.choice.get(k) == v for k, v in rival.choice.items()))


def paired_table(study: StudyResults) -> pd.DataFrame:
    """Differences from the reference, seed by seed, with Student's 95% interval."""
    rows, totals = [], dict[str, list]()
    for condition, rivals in study.conditions.items():
        for setting in rivals:
            if (reference := reference_for(setting, rivals, study.space)) is None:
                continue
            ours, theirs = setting.scores(study.headline), reference.scores(study.headline)
            gaps = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
            names = {"condition": condition, "setting": setting.name, "against": reference.name}
            rows.append(names | _difference(gaps, len(setting.trials)))
            own = {key: value for key, value in setting.choice.items() if reference.choice.get(key) != value}
            totals.setdefault(label(own), []).append((gaps, len(setting.trials)))
    for name, parts in totals.items():
        if len(parts) > 1:  # seeds repeat across the parts, so the pairs are not independent: no interval
            pooled = _difference([gap for gaps, _ in parts for gap in gaps], sum(count for _, count in parts))
            rows.append(
                {"condition": "all", "setting": name, "against": "its reference"} | pooled | {"95% interval": ""}
            )
    return pd.DataFrame(rows)


def _difference(gaps: list[float], seeds: int) -> dict[str, str]:
    mean, std = mean_and_std(gaps)
    half = stdtrit(len(gaps) - 1, 0.975) * std / len(gaps) ** 0.5 if len(gaps) > 1 else np.nan
    unpaired = f" ({seeds - len(gaps)} more failed or unfinished)" if len(gaps) < seeds else ""
    return {
        "difference": f"{100 * mean:+.1f}" if gaps else "–",
        "95% interval": "–" if np.isnan(half) else f"{100 * (mean - half):+.1f} to {100 * (mean + half):+.1f}",
        "wins": f"{sum(gap > 0 for gap in gaps)} of {len(gaps)}{unpaired}",
    }


def stops_table(study: StudyResults) -> pd.DataFrame:
    rows = [
        {
            "trial": entry.name,
            "status": result.status.value,
            "epochs run": result.epochs,
            "epochs saved": entry.config["train.epochs"] - result.epochs if result.status.is_result else 0,
            "reason": result.reason,
        }
        for entry, result in study.trials
        if result.status not in (Status.COMPLETED, Status.UNFINISHED)
    ]
    return pd.DataFrame(rows)


def rerun_command(entry: Entry, space: Space) -> str:
    """One thread, as in the study, because the thread count changes the rounding."""
    words = ["noisylab", "train", "--out", f"rerun-{entry.key}"]
    words += [word for plugin in space.plugins for word in ("--plugin", str(plugin))]
    for key, value in ({"train.threads": 1} | entry.settings).items():
        words += ["--set", f"{key}={'null' if value is None else value}"]
    return shlex.join(words)
