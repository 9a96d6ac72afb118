"""The causal method as the training images are perturbed."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "perturbation_sweep",
    figures=[
        Figure(kind="sweep", x="data.perturbation"),
        Figure(kind="sweep", x="noise.rate"),
        Figure(kind="pictures"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
