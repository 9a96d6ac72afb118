"""Annotators' votes: how they are read, and weighed."""

import numpy as np
import pandas as pd
import pytest
import torch
from own_files import HEADER, ROWS, read, table, written

from noisylab import InputError
from noisylab.fitting.consensus import consensus, gain_of_a_vote, rate_annotators
from noisylab.inputs.votes import Votes
from noisylab.tensor_math import one_hot

VOTES = [[row[0], who, "NA" if who == "w3" else row[5]] for row in ROWS for who in ("w1", "w2", "w3")]


def with_votes(rows, header, separator=","):
    written("votes.csv", "".join(separator.join(row) + "\n" for row in [header, *rows]))
    return read(table([row[:5] for row in ROWS], HEADER[:5]), annotations="votes.csv")


@pytest.mark.parametrize(
    "form",
    [
        (VOTES, ["id", "annotator", "label"]),
        ([row[::-1] for row in VOTES], ["Answer", "Worker ID", "Task"], ";"),
        ([[row[0], row[5], row[5], "NA"] for row in ROWS], ["id", "w1", "w2", "w3"]),
        ([["s1", "W1", "café"], *VOTES, ["s2", "w4", ""]], ["id", "annotator", "label"]),
    ],
)
def test_without_a_label_column_the_majority_is_the_label(form):
    own = with_votes(*form)
    assert own.labels.tolist() == read(table()).labels.tolist() and len(own.given.votes.labels) == 36
    assert len(own.given.votes.names) == 3


@pytest.mark.parametrize(
    ("rows", "header", "message"),
    [
        ([*VOTES, ["s99", "w1", "NA"]], ["id", "annotator", "label"], "row 38.*'s99' is no id of the data"),
        ([*VOTES, ["s1", "", "NA"]], ["id", "annotator", "label"], "no annotator's name"),
        ([row[::2] for row in VOTES], ["id", "label"], "needs the columns id, annotator and label"),
    ],
)
def test_votes_that_cannot_be_placed_are_refused(rows, header, message):
    with pytest.raises(InputError, match=message):
        with_votes(rows, header)


def crowd(skills, examples=1500):
    """Each votes on everything, and guesses where the skill fails."""
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=examples)
    knows = rng.random((examples, len(skills))) < skills
    cast = np.where(knows, truth[:, None], rng.integers(4, size=knows.shape))
    places, people = np.indices(cast.shape).reshape(2, -1)
    return truth, Votes(places, people, cast.ravel(), tuple(f"w{n}" for n in range(len(skills))))


def test_the_consensus_beats_the_majority_and_finds_who_guesses():
    truth, votes = crowd([0.9, 0.7, 0.3, 0.3, 0])
    majority = votes.majority(len(truth))
    classes = consensus(torch.full((len(truth), 4), 0.25), one_hot(torch.tensor(majority), 4), votes)
    assert (classes.argmax(dim=1).numpy() == truth).mean() > (majority == truth).mean() + 0.04
    rated = rate_annotators(classes, votes).set_index("annotator").accuracy
    assert rated.index[0] == "w4" and rated.sort_index().tolist() == pytest.approx(
        [0.92, 0.77, 0.47, 0.47, 0.25], abs=0.06
    )
    gains = pd.Series(gain_of_a_vote(classes, votes))
    assert (classes.argmax(dim=1).numpy() != truth)[gains.nlargest(100).index].mean() > 0.25


def test_the_inputs_decide_between_two_who_disagree():
    truth, votes = crowd([0.6, 0.6])
    majority, q = votes.majority(len(truth)), 0.6 * one_hot(torch.tensor(truth), 4) + 0.1
    classes = consensus(q, one_hot(torch.tensor(majority), 4), votes)
    assert (majority == truth).mean() < 0.75 < 0.9 < (classes.argmax(dim=1).numpy() == truth).mean()
