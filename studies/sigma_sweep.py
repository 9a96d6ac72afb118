"""Noise on the labels of CE and RW, against RENT."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "sigma_sweep",
    figures=[
        Figure(kind="sweep", x="method.sigma", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
