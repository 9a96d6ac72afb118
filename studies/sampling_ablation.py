"""Where RENT resamples from, and thresholding instead."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "sampling_ablation",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
