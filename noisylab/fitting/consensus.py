"""Weighing annotators' votes: a confusion matrix for each person, and the inputs as the prior."""

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from noisylab.fitting.noise_matrix import counted
from noisylab.inputs.votes import Votes

PSEUDO_COUNTS = 3.0  # per row of a person's matrix, which are spread as in everyone's
ROUNDS = 8


def consensus(q: Tensor, classes: Tensor, votes: Votes) -> Tensor:
    """Each example's chances of each class, by Dawid and Skene's EM. One without votes keeps those in `classes`."""
    examples, annotators, labels = map(torch.tensor, (votes.examples, votes.annotators, votes.labels))
    has_votes = torch.zeros(len(q), dtype=torch.bool).index_fill(0, examples, True)
    # Only the columns that occur are held: all the matrices would be annotators times classes squared.
    pairs, column = (annotators * q.shape[1] + labels).unique(return_inverse=True)
    for _ in range(ROUNDS):
        members = classes[examples]
        counts = q.new_zeros(len(pairs), q.shape[1]).index_add(0, column, members)
        totals = q.new_zeros(len(votes.names), q.shape[1]).index_add(0, annotators, members)
        usual = PSEUDO_COUNTS * counted(members, labels).T[labels] + 1e-3
        # A vote must not vouch for itself.
        evidence = (counts[column] - members + usual) / (totals[annotators] - members + PSEUDO_COUNTS)
        scores = (q + 1e-9).log().index_add(0, examples, evidence.clamp_min(1e-9).log())
        classes = torch.where(has_votes[:, None], scores.softmax(dim=1), classes)
    return classes


def gain_of_a_vote(classes: Tensor, votes: Votes) -> Tensor:
    """The bits that one more vote of a usual annotator is expected to tell about each example's class."""
    matrix = counted(classes[torch.tensor(votes.examples)], torch.tensor(votes.labels))
    information = torch.special.entr(classes @ matrix).sum(dim=1) - classes @ torch.special.entr(matrix).sum(dim=1)
    return F.relu(information) / np.log(2)


def rate_annotators(classes: Tensor, votes: Votes) -> pd.DataFrame:
    """The least accurate first."""
    members = classes.numpy()[votes.examples]
    table = pd.DataFrame({"annotator": np.array(votes.names, object)[votes.annotators]})
    table["accuracy"] = members[np.arange(len(members)), votes.labels].astype(float)
    table["agreement"] = members.argmax(axis=1) == votes.labels
    rated = table.groupby("annotator", as_index=False).agg(
        votes=("accuracy", "size"), accuracy=("accuracy", "mean"), agreement=("agreement", "mean")
    )
    return rated.sort_values("accuracy", kind="stable", ignore_index=True).round(4)
