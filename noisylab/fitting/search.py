"""The study inside a fit: which method, with which settings, for how many epochs."""

import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisylab.backends.private_home import has_cluster
from noisylab.config.option_lookup import check_key
from noisylab.config.resolving import resolve
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.data.dataset import Dataset
from noisylab.errors import InputError
from noisylab.fitting.budget import Budget
from noisylab.models import MODELS
from noisylab.models.hub import DEFAULT_CHECKPOINT
from noisylab.reports.study_results import StudyResults
from noisylab.running import run_plan
from noisylab.scheduling.schedule import entry_of
from noisylab.spaces.labels import label
from noisylab.spaces.plan import Plan
from noisylab.spaces.reading import load_space, shipped
from noisylab.spaces.space import Settings, as_list
from noisylab.storage.study_store import Entry, StudyStore

SEARCH_SHARE = 0.4  # of the time budget
DEADLINE_SHARE = 0.3  # of the time that is left. The last trial, the reruns and the report come after it
PATIENCE_SECONDS = 40  # of the budget, for each setting that may be tried in vain
WITHOUT_RAY = 120  # seconds of budget, up to which trials on vectors are over before Ray would pay
MAX_BATCH = 256
EXAMPLES_PER_SECOND = {"vectors": 150, "pixels": 15}  # of the budget, that a searched trial may train on
MIN_EXAMPLES = 2000


@dataclass(frozen=True)
class Pick:
    name: str
    config: TrialConfig  # for training on all the examples
    epochs: int  # where validation peaked, the warm-up included
    longest: int  # the latest such peak among the seeds


def check_settings(given: Mapping[str, Any]) -> None:
    for key, value in given.items():
        if key.startswith(("noise.", "data.imbalance", "data.perturbation")):
            raise InputError(f"{key} is for studies. A fit takes the data as it is.")
        if key.startswith("data."):
            check_key(key)
            if isinstance(value, list):
                raise InputError(f"A fit takes one value for {key}.")


def plan_search(dataset: Dataset, budget: float, given: Mapping[str, Any], plugins: Sequence[Path]) -> Plan:
    labelled = len(dataset.train_labels)
    models = [MODELS[str(name).lower()] for name in as_list(given.get("model.name") or "frozen")]
    is_table, on_pixels = dataset.info.form == "vectors", any(model.convolutional for model in models)
    frozen = {} if is_table or on_pixels else {"data.features": DEFAULT_CHECKPOINT}
    form = "pixels" if on_pixels else "vectors"
    space = load_space(shipped("fit"), form)

    size = int(given.get("data.train_size") or min(labelled, max(MIN_EXAMPLES, budget * EXAMPLES_PER_SECOND[form])))
    suited: Settings = {"data.train_size": size, "data.val_fraction": 0.1 if size > 5000 else 0.2}
    suited |= {"train.batch_size": max(8, min(128 if on_pixels else MAX_BATCH, size // 20))}
    suited |= {"search.seconds": SEARCH_SHARE * budget, "search.patience": max(3, round(budget / PATIENCE_SECONDS))}
    if size < 500 or dataset.info.classes > 20:  # too few examples per entry of T to correct a score with
        suited["validation.score"] = "plain"
    if methods := given.get("method.name"):
        suited |= {"search.baselines": {"method.name": ["ce", *as_list(methods)]}}
    is_light = not on_pixels and dataset.info.classes <= 10 and budget <= WITHOUT_RAY
    light = {"model.width": 128} if is_light else {}  # a step then takes under half the time
    base = space.base | light | {"data.name": dataset.ref.name} | frozen | _data_keys(given)
    space = space.model_copy(update={"base": base, "experiment": f"fit {Path(dataset.ref.name).name}"})
    return Plan(space, suited | dict(given), plugins, DataStore(dataset))


def _data_keys(settings: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in settings.items() if key.startswith("data.")}


def run_search(plan: Plan, folder: Path, budget: Budget, track: bool) -> StudyResults:
    on_ray = has_cluster() or plan.space.preset == "pixels" or budget.seconds > WITHOUT_RAY
    deadline = time.monotonic() + budget.share(DEADLINE_SHARE)
    if (outcome := run_plan(plan, folder, quiet=True, track=track, on_ray=on_ray, deadline=deadline)).interrupted:
        raise KeyboardInterrupt
    study = StudyResults(StudyStore.read(outcome.folder))
    if any(job.key not in study.results for job in plan.jobs):
        budget.shortened.add("the comparison of methods")
    for _, result in study.trials:
        if result.status == "error":
            raise OSError(f"A trial failed: {result.reason}. See {outcome.folder / 'report.html'}.")
    return study


def pick_from(study: StudyResults, plan: Plan, labelled: int) -> Pick:
    """The best rerun by validation score; plain cross-entropy if every one has failed."""
    if not (best := next(iter(study.picks), None)):
        return untuned_ce(plan, labelled)
    peaks = [result.selected["epoch"] for result in best.completed.values()]
    return _scaled(label(best.choice) or best.method, best.first, peaks, plan, labelled)


def untuned_ce(plan: Plan, labelled: int) -> Pick:
    """Cross-entropy at its defaults, for the whole run."""
    entry = entry_of(plan.jobs[0])
    return _scaled("ce", entry, [entry.length], plan, labelled)


def linear_head(plan: Plan, labelled: int) -> Pick:
    """For classes with straight borders. Its loss resists the wrong labels that are left."""
    entry = entry_of(plan.jobs[0])
    settings = {key: value for key, value in entry.settings.items() if not key.startswith(("model.", "method."))}
    settings |= {"model.name": "linear", "method.name": "gce", "train.weight_decay": 0.01}
    return _scaled("gce linear", entry.model_copy(update={"settings": settings}), [entry.length], plan, labelled)


def _scaled(name: str, entry: Entry, peaks: list[int], plan: Plan, labelled: int) -> Pick:
    # The search may have seen a sample. On all the data, larger batches and fewer epochs keep the number of steps.
    growth = (labelled / entry.config["data.train_size"]) ** 0.5
    batch_size = round(entry.config["train.batch_size"] * (min(growth, 8) if plan.space.preset == "vectors" else 1))
    lengths = {"train.epochs": entry.config["train.epochs"], "train.warmup": entry.config["train.warmup"]}
    settings = entry.settings | {key: -int(-value // growth) for key, value in lengths.items()}
    settings |= {"data.train_size": None, "data.val_fraction": 0, "train.batch_size": batch_size}
    epochs, longest = (-int(-peak // growth) for peak in (statistics.median(peaks), max(peaks)))
    return Pick(name, resolve(settings, plan.data), epochs, longest)
