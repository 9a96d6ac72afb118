"""`--dry-run`: the trials, their cost, and what the folder already has."""

import math
from collections import Counter
from pathlib import Path

from noisylab.console import terminal
from noisylab.scheduling.history import quiet_optuna
from noisylab.scheduling.schedule import stands
from noisylab.scheduling.search import Searches, searched_in, trial_budget
from noisylab.spaces.axes import is_range
from noisylab.spaces.labels import label, text
from noisylab.spaces.plan import Job, Plan
from noisylab.spaces.space import as_list
from noisylab.storage.results import Status
from noisylab.storage.study_store import StudyStore


@quiet_optuna()
def print_preview(plan: Plan, folder: Path) -> None:
    console = terminal()
    # Keys read the data, which a folder that has trials must have had. Without one, nothing is done yet.
    store = StudyStore.read(folder) if (folder / "study.json").exists() else None
    searches = Searches(plan, store) if store else None
    jobs = [*(searches.known() if searches else []), *plan.jobs]
    keys = {job.key for job in jobs} if store else set()
    counts, left = Counter[str](), 0
    for job in jobs:
        status, epochs = _state(job, plan, store, keys)
        counts[status] += 1
        left += epochs
        name = " | ".join(filter(None, (label(job.choice), label(job.condition), f"seed {job.config.seed}")))
        console.print(f"{status:<10} {job.config.train.warmup:>3} + {job.config.train.epochs:<4} {name}")
    states = ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"
    console.print(
        f"{plan.space.title}: {len(jobs)} {'known trials' if plan.is_search else 'trials'} ({states}) in {folder}"
    )
    total = sum(job.config.length for job in jobs)
    if plan.is_search:
        _print_searches(plan)
        to_come = _epochs_to_come(plan, store, searches, keys)
        total, left = total + to_come, left + to_come  # type: ignore[assignment]
    if math.isinf(total):
        console.print("Epochs: as many as the time allows.")
    else:
        console.print(f"Epochs, warm-up included: {total:.0f} in all, at most {left:.0f} still to run.")


def _state(job: Job, plan: Plan, store: StudyStore | None, keys: set[str]) -> tuple[str, int]:
    """A word for the trial, and the epochs that it has left."""
    result = store.result(job.key) if store else None
    if result and stands(result, job, plan, keys):
        return result.status.value, 0
    if result is None or result.status == Status.PRUNED or (result.status == Status.UNFINISHED and not result.rows):
        return "to run", job.config.length
    return result.status.value, job.config.length  # its checkpoint may be older than its last row


def _epochs_to_come(plan: Plan, store: StudyStore | None, searches: Searches | None, keys: set[str]) -> float:
    """At most, of the proposals and reruns that have no name yet."""
    space, longest = plan.space, max(job.config.length for job in plan.samples if job.role == "search")
    reruns = space.search.finalists * len(space.seeds)
    if store is None or searches is None:
        return len(searched_in(plan)) * (trial_budget(space) + reruns) * longest
    epochs = 0.0
    for search in searches.searches:
        results = {key: store.result(key) for key in search.jobs}
        if search.left or not all(stands(results[key], job, plan, keys) for key, job in search.jobs.items()):
            epochs += (search.left + reruns) * longest
            continue
        for key, result in results.items():
            search.tell(key, result)
        epochs += sum(_state(job, plan, store, keys)[1] for job in search.finalists() if job.key not in keys)
    return epochs


def _print_searches(plan: Plan) -> None:
    console, space = terminal(), plan.space
    for key, axis in (item for axes in space.choices for item in axes.items()):
        if is_range(axis):
            console.print(f"Searched: {key} {axis['low']:g} to {axis['high']:g}{', log' if axis['log'] else ''}")
        else:
            console.print(f"Searched: {key} {', '.join(map(text, as_list(axis)))}")
    budget = trial_budget(space)
    settings = "settings" if math.isinf(budget) else f"{budget:g} settings"
    limit = f" for at most {space.search.seconds:g} s" if space.search.seconds else ""
    reruns, count = space.search.finalists * len(space.seeds), len(searched_in(plan))
    console.print(f"In each of {count} searches, Optuna proposes {settings}{limit}, and {reruns} reruns follow.")
