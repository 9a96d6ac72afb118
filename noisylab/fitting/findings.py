"""What a fit has found about each row of the user's data, and about each class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from noisylab.data.user_data import UserDataset
from noisylab.fitting.consensus import consensus, gain_of_a_vote
from noisylab.fitting.folds import CrossValidation
from noisylab.fitting.model import Model
from noisylab.inputs.names import UNLABELLED
from noisylab.tensor_math import one_hot

FLAGGED = 0.5  # the score above which a label is more likely wrong than right


@dataclass(frozen=True)
class Findings:
    """Its tensors are in the order of the training examples."""

    user_data: UserDataset
    rows: np.ndarray  # of those in the user's data
    held_out: CrossValidation
    classes: Tensor  # [N, C] the chances in the end
    places: np.ndarray  # for each of the user's rows, the example that stands for it; -1 without a label

    @classmethod
    def of(cls, user_data: UserDataset, rows: np.ndarray, held_out: CrossValidation, confirmed: np.ndarray) -> Findings:
        found, places = held_out.posterior, pd.Index(rows).get_indexer(user_data.stand_ins)
        classes, labels = found.classes, torch.from_numpy(user_data.labels[rows])
        if votes := user_data.given.votes:
            classes = consensus(found.q, classes, votes.of(rows))
        stands = (~held_out.is_judged).index_fill(0, torch.from_numpy(places[confirmed]), True)
        classes = torch.where(stands[:, None], one_hot(labels, classes.shape[1]), classes)
        return cls(user_data, rows, held_out, classes, places)

    def issues(self, model: Model) -> pd.DataFrame:
        """A row per input example, the most suspect first."""
        data, own = self.user_data, torch.from_numpy(self.user_data.labels[self.rows, None])
        score = self._by_row(self.classes.scatter(1, own, 0).sum(dim=1).clamp(0, 1)).round(6)
        other = self.classes.scatter(1, own, -1).argmax(dim=1).numpy()[self.places]
        suggested = np.where(score > FLAGGED, other, data.labels)
        if (unlabelled := data.labels == UNLABELLED).any():
            suggested[unlabelled] = model.probabilities(data.inputs[unlabelled]).argmax(dim=1).numpy()
        names = pd.array([*model.classes, ""], "string[pyarrow]")
        table = pd.DataFrame({"row": range(len(score)), "id": data.ids.array, "given_label": names[data.labels]})
        table = table.assign(suggested_label=names[suggested], score=score, is_issue=score > FLAGGED)
        if votes := data.given.votes:
            table["votes"] = np.bincount(votes.examples, minlength=len(table))
            table["next_vote_gain"] = self._by_row(gain_of_a_vote(self.classes, votes.of(self.rows))).round(6)
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def agreements(self) -> pd.DataFrame:
        """For each row with a label: that `label`, and whether the prediction from the other folds `agrees`."""
        labels, predicted = self.user_data.labels, self.held_out.posterior.q.argmax(dim=1).numpy()[self.places]
        return pd.DataFrame({"label": labels, "agrees": predicted == labels})[labels != UNLABELLED]

    def by_class(self, issues: pd.DataFrame) -> pd.DataFrame:
        names, agrees = self.user_data.given.names, self.agreements().groupby("label").agrees
        table = pd.DataFrame(
            {"given_label": names, "examples": agrees.size(), "held_out_accuracy": agrees.mean()}, range(len(names))
        )
        flags = table.given_label.map(issues.groupby("given_label").is_issue.sum())
        return table.assign(flagged=flags).dropna().astype({"examples": int, "flagged": int})

    def nearest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """The rows nearest to these."""
        return self.rows[self.held_out.posterior.near.numpy()[self.places[rows], :count]]

    def _by_row(self, values: Tensor) -> np.ndarray:
        return np.where(self.places >= 0, values.double().numpy()[self.places], np.nan)
