"""Each estimator of T with FL, RW and RENT."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "utilization_table",
    figures=[
        Figure(kind="sweep", x="transition.name"),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
