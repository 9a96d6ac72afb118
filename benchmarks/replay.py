"""Pruning and selection, judged by replaying recorded full-length curves through the product's own rules.

python -m benchmarks.replay FOLDER    records what is missing (about 40 core-minutes), then prints the tables
"""

import argparse
import itertools
import random
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pandas as pd

from benchmarks.curves import HELD_OUT, TUNING, record
from noisylab.backends import quiet_backends
from noisylab.metric_names import SUFFIXES
from noisylab.reports.formats import to_markdown
from noisylab.scheduling.asha import Asha, Bracket, Ranking, default_ranking
from noisylab.scheduling.collapse import collapse
from noisylab.spaces.space import Objective, Pruning
from noisylab.storage.results import Result, Row, Status
from noisylab.storage.study_store import StudyStore

Curves = dict[str, list[Row]]
Rule = Callable[[str, list[Row]], object]  # true if the trial stops after these rows
WORKERS = 2
SEARCHES: list[tuple[Objective, str, list]] = [
    ("last10", "corrected", HELD_OUT),
    ("best", "corrected", HELD_OUT),
    ("last10", "plain", HELD_OUT),
    ("last10", "corrected", TUNING),
]
# Grace periods: the default, and one at which the cost is close to ours.
STOCK = {"stock ASHA": 1, "patient ASHA": 9}


def load(folder: Path, corrected: bool = True) -> dict[tuple, Curves]:
    study, conditions = StudyStore.read(folder), dict[tuple, Curves]()
    for entry in study.entries.values():
        rows = study.trial(entry.key).read().rows
        if not corrected:
            rows = [row | {"val_score": row["val_acc"], "val_score_error": row["val_acc_error"]} for row in rows]
        conditions.setdefault(tuple(entry.condition.values()), {})[entry.name] = rows
    return conditions


def after_warmup(rows: list[Row]) -> int:
    return sum(not row["warmup"] for row in rows)


def product_rule(curves: Curves, pruning: Pruning, objective: Objective, ranking: Ranking) -> Rule:
    asha, epochs = Asha(objective, ranking), max(map(after_warmup, curves.values()))
    return lambda key, rows: collapse(rows, epochs) or asha.judge(key, Bracket("", epochs, pruning), rows)


def stock_rule(curves: Curves, grace: int) -> Rule:
    """Ray's ASHA on each epoch's validation score."""
    from ray.tune.schedulers import ASHAScheduler

    scheduler = ASHAScheduler("epoch", "val_score", "max", max_t=max(map(len, curves.values())), grace_period=grace)

    def rule(key: str, rows: list[Row]) -> bool:
        trial = SimpleNamespace(trial_id=key)
        if len(rows) == 1:
            scheduler.on_trial_add(None, trial)
        return scheduler.on_trial_result(None, trial, rows[-1]) == scheduler.STOP

    return rule


def replay(curves: Curves, order: list[str], rule: Rule) -> dict[str, int]:
    """How many epochs each trial runs when workers take the trials in this order."""
    waiting, running, lengths = deque(order), deque[str](), dict.fromkeys(order, 0)
    while waiting or running:
        while waiting and len(running) < WORKERS:
            running.append(waiting.popleft())
        key = running.popleft()
        lengths[key] += 1
        if lengths[key] < len(curves[key]) and not rule(key, curves[key][: lengths[key]]):
            running.append(key)
    return lengths


def orders(curves: Curves, count: int) -> Iterator[list[str]]:
    return (random.Random(seed).sample(list(curves), len(curves)) for seed in range(count))


def pick(curves: Curves, keys: list[str], objective: Objective) -> float:
    """The test accuracy of the trial that validation prefers among these."""
    results = [Result(Status.COMPLETED, "", curves[key]) for key in keys]
    return max(results, key=lambda result: result.score(objective) or 0).summary()[f"test_acc{SUFFIXES[objective]}"]


def compare(curves: Curves, objective: Objective, ranking: Ranking, count: int) -> dict[str, float]:
    """Costs as shares of the exhaustive epochs after the warm-up; picks as points above the exhaustive pick."""
    total, exhaustive, rows = sum(map(after_warmup, curves.values())), pick(curves, list(curves), objective), []
    for order in orders(curves, count):
        row = {}
        rules = {"ours": product_rule(curves, "rank", objective, ranking)} | {
            name: stock_rule(curves, grace) for name, grace in STOCK.items()
        }
        for name, rule in rules.items():
            lengths = replay(curves, order, rule)
            finished = [key for key in order if lengths[key] == len(curves[key])]
            row[f"{name}: cost"] = sum(after_warmup(curves[key][:n]) for key, n in lengths.items()) / total
            row[f"{name}: pick"] = pick(curves, finished, objective) - exhaustive
        affordable = order[: round(row["ours: cost"] * len(order))]
        rows.append(row | {"random at our cost: pick": pick(curves, affordable, objective) - exhaustive})
    return {"exhaustive pick": exhaustive} | {name: fmean(row[name] for row in rows) for name in rows[0]}


def show(title: str, rows: dict[str, dict[str, float]]) -> None:
    table = 100 * pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\n{title}\n\n{to_markdown(table.round(1).rename_axis('').reset_index())}")


def name_of(condition: tuple) -> str:
    return " ".join(map(str, condition))


def tune(folder: Path) -> None:
    """Candidate rankings, on the tuning conditions alone, by plain accuracy."""
    conditions, rows = load(folder / "search", corrected=False), {}
    for first, reduction, margin in itertools.product((0.1, 0.15, 0.2), (3, 4), (0.1, 0.25)):
        row: dict[str, float] = {}
        for objective in ("last10", "best"):
            found = [compare(conditions[c], objective, Ranking(first, reduction, margin), 20) for c in TUNING]
            row |= {f"{objective} {part}": fmean(f[f"ours: {part}"] for f in found) for part in ("cost", "pick")}
        rows[f"first rung {first}, reduction {reduction}, margin {margin}"] = row
    show("Rankings on the tuning conditions", rows)


def report_searches(folder: Path) -> None:
    for objective, score, chosen in SEARCHES:
        conditions = load(folder / "search", corrected=score == "corrected")
        rows = {name_of(c): compare(conditions[c], objective, default_ranking(objective), 100) for c in chosen}
        show(f"Search mode: objective {objective}, {score} score, {'tuning' if chosen is TUNING else 'held-out'}", rows)


def report_scores(folder: Path) -> None:
    """Picks among random thirds of the settings, so that no single lucky trial decides."""
    scored, rows = {"plain": load(folder / "search", corrected=False), "corrected": load(folder / "search")}, {}
    for condition in TUNING + HELD_OUT:
        rows[name_of(condition)] = {
            f"{objective}: {score}": fmean(pick(c[condition], o[:20], objective) for o in orders(c[condition], 200))
            for objective in ("last10", "best")
            for score, c in scored.items()
        }
    show("Test accuracy of the pick, by validation score", rows)


def report_sweeps(folder: Path) -> None:
    """A run has failed if its last-10 test accuracy is under a third of the best that its condition reaches."""
    print("\nSweep mode\n")
    for condition, curves in (load(folder / "search") | load(folder / "failing")).items():
        finals = {key: fmean(row["test_acc"] for row in rows[-10:]) for key, rows in curves.items()}
        failed = {key for key, final in finals.items() if final < max(finals.values()) / 3}
        lost, saved = 0, []
        for order in orders(curves, 100):
            lengths = replay(curves, order, product_rule(curves, "failures", "last10", Ranking()))
            lost += sum(lengths[key] < len(curves[key]) for key in curves.keys() - failed)
            if failed:
                unspent = sum(len(curves[key]) - lengths[key] for key in failed)
                saved.append(unspent / sum(after_warmup(curves[key]) for key in failed))
        savings = f"; {fmean(saved):.0%} of their epochs saved, {min(saved):.0%} at least" if saved else ""
        name = name_of(condition) or "RW + sigma on digit pairs"
        print(f"{name}: {lost} healthy runs lost in 100 orders of {len(curves)}; {len(failed)} failed{savings}")


@quiet_backends()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tune", action="store_true", help="compare rankings on the tuning conditions instead")
    arguments = parser.parse_args()
    if not (arguments.folder / "search" / "report.html").exists():
        record(arguments.folder)
    for part in [tune] if arguments.tune else [report_searches, report_scores, report_sweeps]:
        part(arguments.folder)


if __name__ == "__main__":
    main()
