"""What the methods do inside: weights, memorisation, the resampled set and T."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "diagnostics",
    figures=[
        Figure(kind="curves"),
        Figure(kind="curves", metric="train_acc"),
        Figure(kind="curves", metric="train_acc_clean"),
        Figure(kind="curves", metric="memorized"),
        Figure(kind="curves", metric="favored_clean"),
        Figure(kind="curves", metric="favored_mislabeled"),
        Figure(kind="weights"),
        Figure(kind="selection"),
        Figure(kind="matrices"),
        Figure(kind="pictures"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
