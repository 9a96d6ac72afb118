"""FL and RENT as the true T is made worse."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "transition_error_sweep",
    figures=[
        Figure(kind="sweep", x="transition.error"),
        Figure(kind="curves"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
