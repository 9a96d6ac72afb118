"""A fit: search, cross-validate, find the wrong labels, and train on the corrected ones."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from noisylab.config.option_lookup import DATA_CHOOSERS
from noisylab.config.trial_config import section_of
from noisylab.console import terminal, working
from noisylab.data import DataOptions
from noisylab.data.features import features_of
from noisylab.data.splits import choose_examples
from noisylab.data.user_data import UserDataset, read_user_data
from noisylab.errors import InputError
from noisylab.files import locate
from noisylab.fitting import folder as folders
from noisylab.fitting.budget import Budget
from noisylab.fitting.consensus import rate_annotators
from noisylab.fitting.final import train_final
from noisylab.fitting.findings import Findings
from noisylab.fitting.folds import cross_validate
from noisylab.fitting.model import Model
from noisylab.fitting.noise_matrix import counted
from noisylab.fitting.page import write_page
from noisylab.fitting.result import Fit
from noisylab.fitting.search import Pick, check_settings, linear_head, pick_from, plan_search, run_search, untuned_ce
from noisylab.inputs.confirmed import content_keys, read_confirmed
from noisylab.inputs.names import UNLABELLED
from noisylab.isolation import idle_threads, isolated, torch_defaults
from noisylab.options import parse
from noisylab.plugins import load_plugins
from noisylab.reports.formats import to_csv
from noisylab.running import prepare_data
from noisylab.spaces.plan import Plan
from noisylab.spaces.space import jsonable
from noisylab.training.evaluation import NotFinite, share
from noisylab.user_code import importable, modules_of

MIN_LABELLED = 10


@isolated()
def fit(
    data: str | Path,
    out: str | Path,
    label_column: str | None = None,
    time_budget: float | Budget | None = None,
    settings: Mapping[str, Any] = {},
    plugins: Sequence[Path] = (),
    track: bool = True,
    annotations: str | Path | None = None,
) -> Fit:
    """Train a model on the noisy data at a path, and list its doubtful labels. `track` logs the trials to MLflow."""
    budget = time_budget if isinstance(time_budget, Budget) else Budget(time_budget)
    if "://" in str(out).removeprefix("file://"):
        raise InputError("A fit needs a local folder for --out.")
    path, folder = Path(data).expanduser().absolute(), locate(out)
    folders.check_free(folder, path)
    load_plugins(plugins)
    named = {"data.name": path, "data.label_column": label_column, "data.annotations": annotations}
    given = {"data.copies": "once"} | jsonable(settings) | {key: str(value) for key, value in named.items() if value}
    check_settings(given)
    options = parse(DataOptions, section_of({key: given[key] for key in DATA_CHOOSERS if key in given}, "data"), "data")
    start, user_data = time.monotonic(), read_user_data(options.ref)
    if any(column.text and column.text.encoder for column in user_data.layout.columns):
        budget.leave_out(start)  # the frozen features of texts are computed as they are read
    if (labelled := len(user_data.dataset.train_labels)) < MIN_LABELLED:
        raise InputError(f"{path} has {labelled} different labelled examples; a fit needs {MIN_LABELLED} or more.")
    keys = content_keys(user_data.source)
    confirmed = read_confirmed(path, keys, user_data.given, user_data.notes)
    source = folders.Source.of(options.ref, keys, user_data.given)
    examples, classes = (user_data.labels != UNLABELLED).sum(), user_data.dataset.info.classes
    terminal().print(f"Data    {examples:,} examples in {classes} classes")
    plan = plan_search(user_data.dataset, budget.seconds, given, plugins)
    start = time.monotonic()
    prepare_data(plan)
    budget.leave_out(start)
    folders.claim(folder, user_data.training_digest)

    study = run_search(plan, folder / "study", budget, track)
    pick = pick_from(study, plan, labelled)
    terminal().print(f"Picked  {pick.name}. Cross-validating, then training on the corrected labels.")
    is_free = not any(key.startswith(("method.", "model.")) for key in given)
    try:
        with torch_defaults(pick.config.train.threads or idle_threads()), importable(modules_of(pick.config.kinds)):
            fitted, findings = _finish(folder, user_data, confirmed, plan, pick, is_free, budget)
    except NotFinite:
        raise InputError(f"Training with {pick.name} diverged. Lower train.lr.") from None
    if budget.shortened:
        user_data.notes.add(path, f"the time budget cut short: {'; '.join(sorted(budget.shortened))}.")
    figures = {name: getattr(fitted, name) for name in folders.FIGURES} | {"matrix": fitted.matrix.to_numpy().tolist()}
    with working("writing the model and the list"):
        fitted.model.save(folder)
        folders.write_issues(folder, to_csv(fitted.issues), figures | {"source": source})
    write_page(fitted, findings, study, source.mark)
    return fitted


def _finish(
    folder: Path, user_data: UserDataset, confirmed: np.ndarray, plan: Plan, pick: Pick, is_free: bool, budget: Budget
) -> tuple[Fit, Findings]:
    """`is_free` says that the user has left the method and the model to us."""
    config, dataset, votes = pick.config, user_data.dataset, user_data.given.votes
    splits = config.splits(plan.data)
    train, test, order = splits.train, splits.truth.test, choose_examples(dataset, config.data, config.seed)[0]
    groups = None if dataset.groups is None else torch.from_numpy(dataset.groups[order])
    held_out = cross_validate(pick, train, budget, groups)
    findings = Findings.of(user_data, user_data.rows[order], held_out, confirmed)
    # What kept the pick from memorising wrong labels may now keep it from learning the corrected ones.
    rivals = [pick, untuned_ce(plan, len(train))] if config.gives_vectors else [pick]
    if held_out.posterior.by_clusters and is_free:
        rivals = [linear_head(plan, len(train)), pick]
    rivals = [rival for rival in rivals if rival.config.data == config.data]
    with working("training the final model"):
        final = train_final(rivals, train, held_out, findings.classes, budget)
    model = Model(
        settings=final.pick.config.flat(),
        classes=dataset.info.class_names,
        layout=user_data.layout,
        shape=train.shape,
        mean=train.mean,
        std=train.std,
        examples=len(train),
        features_digest=features_of(dataset, config.data.features).digest if config.data.features else "",
        state={key: value.cpu() for key, value in final.method.state_dict().items()},
        temperature=final.temperature,
        blend=final.blend,
    )
    issues, agreements = findings.issues(model), findings.agreements()
    noise_rate, accuracy = float(issues.score.mean()), float(agreements.agrees.mean())
    fitted = Fit(
        folder=folder,
        model=model,
        issues=issues,
        noise_rate=noise_rate,
        noise_range=(float(issues.score[issues.is_issue].sum()) / len(agreements), max(noise_rate, 1 - accuracy)),
        classes=findings.by_class(issues),
        annotators=rate_annotators(findings.classes, votes.of(findings.rows)) if votes else None,
        matrix=pd.DataFrame(counted(findings.classes, train.labels).numpy(), model.classes, model.classes),
        method=pick.name,
        final_method=final.pick.name,
        learners=final.learners,
        held_out_accuracy=accuracy,
        majority_accuracy=float(agreements.label.value_counts(normalize=True).max()),
        test_accuracy=share(model.predict_examples(test).argmax(dim=1) == test.labels) if len(test) else None,
        by_clusters=held_out.posterior.by_clusters,
    )
    return fitted, findings
