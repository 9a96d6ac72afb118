"""FL, RW and RENT over the noise rate."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "noise_rate_sweep",
    figures=[
        Figure(kind="sweep", x="noise.rate", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
