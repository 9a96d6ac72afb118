"""What a time budget cuts. No test here depends on the machine's speed."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import TINY, noisy, resolve, without_ray
from sklearn.datasets import make_blobs

import noisylab
from noisylab.data import DataStore
from noisylab.fitting import final, learners, shortening
from noisylab.fitting.budget import Budget
from noisylab.fitting.folds import cross_validate
from noisylab.fitting.search import Pick
from noisylab.scheduling.schedule import Schedule
from noisylab.storage.study_store import StudyStore


def test_only_what_is_left_is_shared_out(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: now)
    now = 100
    budget, now = Budget(50), 130
    assert budget.share(0.5) == 10 and Budget().share(0.5) == float("inf")
    budget.leave_out(110)
    assert budget.share(0.5) == 20
    now = 1000
    assert budget.share(0.5) == 0


@pytest.mark.parametrize(("epoch_seconds", "lengths"), [(0.1, (10, 20, 15, 30)), (5, (2, 4, 3, 6)), (99, (1, 1, 1, 1))])
def test_a_network_keeps_its_proportions_in_fewer_epochs(epoch_seconds, lengths, monkeypatch):
    config = resolve({"method.name": "rent", "train.warmup": 10, "train.epochs": 20})
    train, budget = config.splits(DataStore()).train, Budget(64)
    assert shortening._epoch_seconds(config, train) > 0
    monkeypatch.setattr(shortening, "_epoch_seconds", lambda *_: epoch_seconds)
    monkeypatch.setattr(budget, "share", lambda share: share * 64)
    pick = shortening.shortened(Pick("", config, 15, 30), train, budget, 0.5)
    assert (pick.config.train.warmup, pick.config.train.epochs, pick.epochs, pick.longest) == lengths
    assert bool(budget.shortened) == (pick.longest < 30)


def test_a_learner_with_no_time_takes_a_sample_that_lacks_no_class():
    x, y = map(torch.tensor, make_blobs(5000, centers=2, random_state=0))
    x[-1], y[-1] = 100, 2
    hurried, patient = (learners.learn("logistic regression", x, y, 3, 0, seconds) for seconds in (0, 1e6))
    assert hurried.is_cut_short and hurried.estimator.classes_.tolist() == [0, 1, 2] and not patient.is_cut_short
    assert torch.equal(patient.log_p(x), learners.learn("logistic regression", x, y, 3, 0).log_p(x))


def test_the_final_model_s_learners_are_reported_when_cut_short(monkeypatch):
    monkeypatch.setattr(learners, "FIRST_SAMPLE", 50)
    monkeypatch.setattr(final, "LEAST_SHARE", 0)
    x, y = make_blobs(300, random_state=0)
    pd.DataFrame(x).add_prefix("x").assign(label=y).to_csv("t.csv", index=False)
    pick, budget = Pick("", resolve({"data.name": "t.csv"}), 1, 1), Budget(1e-9)
    train = pick.config.splits(DataStore()).train
    held_out = cross_validate(pick, train, Budget())
    held_out = replace(held_out, posterior=replace(held_out.posterior, by_clusters=False))
    assert final.train_final([pick], train, held_out, held_out.posterior.classes, budget).learners
    assert budget.shortened == {"the other learners' examples"}


@pytest.mark.parametrize(("in_time", "roles"), [(0, ["rerun"]), (3, ["rerun", "rerun", "search", "rerun"])])
def test_after_the_deadline_only_what_was_found_is_rerun(in_time, roles):
    search = {"trials": 50, "finalists": 1, "baselines": {"method.name": ["ce", "gce"]}}
    plan = noisylab.Study({"base": TINY, "choices": {"train.lr": "search"}, "seeds": [0], "search": search}).plan()
    with StudyStore.open(Path("study").absolute(), plan.space) as store:
        schedule = Schedule(plan, store)
        ran = without_ray(schedule, limit=in_time)
        schedule.deadline = 0
        ran += without_ray(schedule)
    assert [entry.role for entry in ran] == roles and schedule.finished and len(store.entries) == len(roles)


def test_a_fit_with_no_time_says_what_it_cut_and_still_finds_the_wrong_labels():
    x, clean = make_blobs(3000, centers=6 * np.eye(3), random_state=0)
    pd.DataFrame(x).add_prefix("x").assign(label=(given := noisy(clean, 0.2))).to_csv("t.csv", index=False)
    found = noisylab.fit("t.csv", "fit", time_budget=1e-3, settings={"validation.score": "plain"}, track=False)
    assert (found.issues.sort_values("row").is_issue == (given != clean)).mean() > 0.98
    assert pd.read_csv("fit/study/trials.csv")["method.name"].tolist() == ["ce"]
    assert "the time budget cut short: the comparison of methods" in Path("fit/report.html").read_text()
    assert (noisylab.predict("fit", "t.csv").predicted_label.astype(int) == clean).mean() > 0.98
