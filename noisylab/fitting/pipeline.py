"""A fit: search, cross-validate, find the wrong labels, and train on the corrected ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from noisylab.config.option_lookup import DATA_CHOOSERS
from noisylab.config.trial_config import section_of
from noisylab.console import terminal
from noisylab.data import DataOptions, DataStore, Examples
from noisylab.data.features import features_of
from noisylab.data.splits import choose_examples
from noisylab.data.user_data import UserDataset, read_user_data
from noisylab.errors import InputError
from noisylab.files import locate
from noisylab.fitting import folder as folders
from noisylab.fitting.folds import best_on_corrected, cross_validate
from noisylab.fitting.model import Model
from noisylab.fitting.page import write_page
from noisylab.fitting.posterior import Posterior
from noisylab.fitting.result import Fit
from noisylab.fitting.search import Pick, check_settings, pick_from, plan_search, untuned_ce
from noisylab.inputs.names import UNLABELLED
from noisylab.isolation import isolated, torch_defaults
from noisylab.methods import Method
from noisylab.options import parse
from noisylab.plugins import load_plugins
from noisylab.reports.formats import to_csv
from noisylab.reports.study_results import StudyResults
from noisylab.running import prepare_data, run_plan
from noisylab.spaces.space import jsonable
from noisylab.storage.study_store import StudyStore
from noisylab.training.evaluation import NotFinite, predict, share
from noisylab.training.loop import Trainer
from noisylab.user_code import importable, modules_of

MIN_LABELLED = 10


@isolated()
def fit(
    data: str | Path,
    out: str | Path,
    label_column: str | None = None,
    time_budget: float = 120,
    settings: Mapping[str, Any] = {},
    plugins: Sequence[Path] = (),
    track: bool = True,
) -> Fit:
    """Train a model on the noisy data at a path, and list its doubtful labels. `track` logs the trials to MLflow."""
    if not 0 < time_budget < float("inf"):
        raise InputError(f"The time budget must be a positive number of seconds, not {time_budget}.")
    if "://" in str(out).removeprefix("file://"):
        raise InputError("A fit needs a local folder for --out.")
    path, folder = Path(data).expanduser().absolute(), locate(out)
    folders.check_free(folder, path)
    load_plugins(plugins)
    given = (
        jsonable(settings) | {"data.name": str(path)} | ({"data.label_column": label_column} if label_column else {})
    )
    check_settings(given)
    options = parse(DataOptions, section_of({key: given.get(key) for key in DATA_CHOOSERS}, "data"), "data")
    user_data = read_user_data(options.ref)
    if (labelled := len(user_data.dataset.train_labels)) < MIN_LABELLED:
        raise InputError(f"{path} has {labelled} labelled examples; a fit needs {MIN_LABELLED} or more.")
    terminal().print(f"Data    {labelled:,} examples in {user_data.dataset.info.classes} classes")
    plan = plan_search(user_data.dataset, time_budget, given, plugins)
    prepare_data(plan)
    folders.claim(folder, user_data.training_digest)

    outcome = run_plan(plan, folder / "study", quiet=True, track=track)
    if outcome.interrupted:
        raise KeyboardInterrupt
    study = StudyResults(StudyStore.read(outcome.folder))
    for _, result in study.trials:
        if result.status == "error":
            raise OSError(f"A trial failed: {result.reason}. See {outcome.folder / 'report.html'}.")
    pick = pick_from(study, plan, labelled)
    terminal().print(f"Picked  {pick.name}. Cross-validating, then training on the corrected labels.")
    try:
        with torch_defaults(pick.config.train.threads), importable(modules_of(pick.config.kinds)):
            fitted = _finish(folder, user_data, plan.data, pick, untuned_ce(plan, labelled))
    except NotFinite:
        raise InputError(f"Training with {pick.name} diverged. Lower train.lr.") from None
    write_page(fitted, user_data, study)
    return fitted


def _finish(folder: Path, user_data: UserDataset, store: DataStore, pick: Pick, rival: Pick) -> Fit:
    config = pick.config
    splits = store.splits(config.data, config.noise.options, config.seed, config.train.device)
    train, test = splits.train, splits.truth.test
    found, held_out_accuracy = cross_validate(pick, train)
    # What kept the pick from memorising wrong labels may now keep it from learning the corrected ones.
    is_cheap = config.gives_vectors and rival.config.data == config.data
    rehearsal = best_on_corrected([pick, rival] if is_cheap else [pick], train, found)
    final, dataset = rehearsal.pick, user_data.dataset
    method = Trainer(final.config, replace(train, labels=found.classes.argmax(dim=1))).run(final.longest)
    model = Model(
        settings=final.config.flat(),
        classes=dataset.info.class_names,
        layout=user_data.layout,
        shape=train.shape,
        mean=train.mean,
        std=train.std,
        examples=len(train),
        features_digest=features_of(dataset, config.data.features).digest if config.data.features else "",
        state={key: value.cpu() for key, value in method.state_dict().items()},
        temperature=rehearsal.temperature(found.cautious),
    )
    order = choose_examples(dataset, config.data, config.seed)[0]
    fitted = Fit(
        folder=folder,
        model=model,
        issues=_issues(user_data, np.flatnonzero(user_data.labels != UNLABELLED)[order], found, model),
        noise_rate=found.wrong.double().mean().item(),
        matrix=pd.DataFrame(found.matrix.numpy(), model.classes, model.classes),
        method=pick.name,
        final_method=final.name,
        held_out_accuracy=held_out_accuracy,
        majority_accuracy=train.labels.bincount().max().item() / len(train),
        test_accuracy=_accuracy(method, test) if len(test) else None,
        by_clusters=found.by_clusters,
    )
    model.save(folder)
    summary = {name: getattr(fitted, name) for name in folders.FIGURES}
    folders.write_issues(folder, to_csv(fitted.issues), summary | {"matrix": found.matrix.tolist()})
    return fitted


@torch.no_grad()
def _accuracy(method: Method, examples: Examples) -> float:
    device = next(method.parameters()).device
    return share(predict(method, examples.to(device)).argmax(dim=1).cpu() == examples.labels)


def _issues(user_data: UserDataset, rows: np.ndarray, found: Posterior, model: Model) -> pd.DataFrame:
    """A row per input example. `rows` are the places in the input of the posterior's examples."""
    score, suggested = np.full(len(user_data.labels), np.nan), user_data.labels.copy()
    others = found.classes.scatter(1, torch.from_numpy(user_data.labels[rows, None]), -1).argmax(dim=1).numpy()
    score[rows] = found.wrong.clamp(0, 1).numpy()
    suggested[rows] = np.where(score[rows] > 0.5, others, user_data.labels[rows])
    if (unlabelled := user_data.labels == UNLABELLED).any():
        suggested[unlabelled] = model.probabilities(user_data.inputs[unlabelled]).argmax(dim=1).numpy()
    names = pd.array([*model.classes, ""], "string[pyarrow]")
    columns = {"row": range(len(score)), "id": user_data.ids.array, "given_label": names[user_data.labels]}
    table = pd.DataFrame(columns | {"suggested_label": names[suggested], "score": score, "is_issue": score > 0.5})
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True).round({"score": 6})
