"""What a fit returns."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from noisylab.fitting.model import Model


@dataclass(frozen=True)
class Fit:
    folder: Path
    model: Model
    issues: pd.DataFrame  # as in label_issues.csv
    noise_rate: float  # an estimate
    matrix: pd.DataFrame  # T: a row per true class, a column per given label
    method: str  # that did best on the given labels
    final_method: str  # that learned the corrected ones
    held_out_accuracy: float  # of `method`, against the given labels of examples that it had not seen
    majority_accuracy: float  # of always guessing the commonest given label
    test_accuracy: float | None
    by_clusters: bool  # which of the two estimates in `posterior.py` was used
