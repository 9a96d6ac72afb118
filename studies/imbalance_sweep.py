"""FL, RW and RENT on a long-tailed training set."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "imbalance_sweep",
    figures=[
        Figure(kind="sweep", x="data.imbalance", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
