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
    noise_range: tuple[float, float]  # from the flagged labels that are wrong, to all that the model disputes
    classes: pd.DataFrame  # for each given label: its examples, held-out accuracy and flags
    annotators: pd.DataFrame | None  # as in annotators.csv
    matrix: pd.DataFrame  # T: a row per true class, a column per given label
    method: str  # that did best on the given labels
    final_method: str  # that learned the corrected ones
    learners: list[str]  # that are blended with it
    held_out_accuracy: float  # against the given labels of examples that were held out
    majority_accuracy: float  # of always guessing the commonest given label
    test_accuracy: float | None
    by_clusters: bool  # which of the two estimates in `posterior.py` was used
