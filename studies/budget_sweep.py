"""RENT over the resampling budget, against FL."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "budget_sweep",
    figures=[
        Figure(kind="sweep", x="method.budget", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
