"""DWS over alpha, between RENT and RW."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "alpha_sweep",
    figures=[
        Figure(kind="sweep", x="method.alpha", ends=["rent", "rw"], panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
