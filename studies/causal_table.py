"""The causal method and its ablation, against CE and co-teaching."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "causal_table",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves"),
        Figure(kind="matrices"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
