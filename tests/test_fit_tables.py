"""Whole fits of the tables that people have: outcomes, rules, repeats, text and votes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import noisy
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier

import noisylab

QUICK = {"search.trials": 1, "method.name": "ce", "train.epochs": 8, "validation.score": "plain"}


def fit(frame, name="fit", settings=None, **options):
    frame.to_csv(f"{name}.csv", index=False)
    return noisylab.fit(f"{name}.csv", name, settings=QUICK | (settings or {}), track=False, **options)


def blobs(count=400):
    x, clean = make_blobs(count, centers=5 * np.eye(6)[:3], random_state=0)
    return pd.DataFrame(x).add_prefix("x"), clean


@pytest.mark.thorough
def test_recorded_outcomes_are_not_taken_for_noise_and_the_model_matches_boosting():
    """The labels are right, but the columns only make them likelier, in steps that suit trees."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(9000, 8))).add_prefix("x")
    odds = 2.5 * np.sign(np.sin(4 * x.x0)) + 1.2 * x.x1
    labels = (rng.logistic(size=9000) < odds).astype(int)
    found = fit(x.assign(label=labels)[:3000])
    assert found.issues.is_issue.mean() < 0.01 and found.noise_range[0] < 0.01 and "boosted trees" in found.learners

    x[3000:].to_csv("test.csv", index=False)
    predicted = noisylab.predict("fit", "test.csv", probabilities=True)
    accuracy = (predicted.predicted_label.astype(int).to_numpy() == labels[3000:]).mean()
    plain = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(x[:3000], labels[:3000])
    assert accuracy > plain.score(x[3000:], labels[3000:]) - 0.005
    assert predicted.confidence.mean() == pytest.approx(accuracy, abs=0.03)
    exported = torch.export.load("fit/model.pt2").module()(torch.tensor(x[3000:].to_numpy()).float())
    assert np.allclose(exported.softmax(dim=1), predicted[["p_0", "p_1"]], atol=1e-4)


@pytest.mark.slow
def test_repeating_each_row_changes_no_flag_and_a_confirmed_label_is_not_flagged_again():
    x, clean = blobs()
    rows = x.assign(label=noisy(clean, 0.25))
    once, repeated = fit(rows).issues, fit(pd.concat([rows] * 4), "repeated").issues
    flags = once.sort_values("row").is_issue.to_numpy()
    assert (flags == (rows.label != clean)).mean() > 0.98
    assert repeated.sort_values("row").is_issue.tolist() == flags.tolist() * 4

    once[:10].assign(label=once.given_label)[["row", "label"]].to_csv("kept.csv", index=False)
    noisylab.apply("fit", "kept.csv", out="mended.csv")
    second = noisylab.fit("mended.csv", "second", settings=QUICK, track=False).issues.set_index("row")
    assert (second.score[once.row[:10]] == 0).all() and second.is_issue.sum() > flags.sum() - 15


@pytest.mark.thorough
def test_votes_alone_give_a_consensus_and_a_rating_of_each_annotator():
    x, clean = blobs()
    rates = {"=good": 0.1, "fair": 0.3, "poor": 0.6}
    votes = pd.concat(
        pd.DataFrame({"id": range(400), "annotator": who, "label": noisy(clean, rate, seed)}).sample(
            300, random_state=seed
        )
        for seed, (who, rate) in enumerate(rates.items())
    )
    votes.to_csv("votes.csv", index=False)
    issues = fit(x, annotations="votes.csv").issues.sort_values("row")
    assert (
        (issues.suggested_label.astype(int) == clean).mean()
        > 0.98
        > 0.9
        > (issues.given_label == clean.astype(str)).mean()
    )
    assert issues.votes.tolist() == np.bincount(votes.id, minlength=400).tolist()
    assert issues.next_vote_gain[issues.votes == 1].mean() > issues.next_vote_gain[issues.votes == 3].mean()
    rated = pd.read_csv("fit/annotators.csv")
    assert rated.annotator.tolist() == ["poor", "fair", "'=good"]
    assert rated.accuracy.tolist() == pytest.approx([0.4, 0.7, 0.9], abs=0.06)


def test_a_tiny_table_of_texts_in_two_groups_with_a_lone_class():
    words = [["good fine", "great nice"], ["bad poor", "awful sad"]]
    texts = [f"{words[n % 2][n // 2 % 2]} thing {n}" for n in range(24)]
    rows = pd.DataFrame(
        {"text": texts, "site": np.arange(24) // 12, "label": ["lone", *("ab"[n % 2] for n in range(1, 24))]}
    )
    found = fit(rows, settings={"data.text_encoder": "none", "data.group": "site"})
    assert not found.issues.is_issue.any() and found.classes.examples.tolist() == [11, 12, 1]
    assert [column["name"] for column in json.loads(Path("fit/model.json").read_text())["columns"]] == ["text"]
    assert noisylab.predict("fit", "fit.csv").predicted_label[1:].tolist() == rows.label[1:].tolist()
