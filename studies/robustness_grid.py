"""RENT against FL, over optimizers and network depths."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "robustness_grid",
    figures=[
        Figure(kind="sweep", x="model.name", panels=["train.optimizer", "transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
