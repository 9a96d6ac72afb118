"""The four variance settings of DWS together, by Optuna."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "dws_search",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
