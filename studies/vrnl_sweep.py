"""The VRNL weight on FL and on RENT."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "vrnl_sweep",
    figures=[
        Figure(kind="sweep", x="method.vrnl", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
