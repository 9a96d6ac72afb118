"""The causal method's weights by Optuna, with the policy ablation."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study(
    "causal_search",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves"),
    ],
)

if __name__ == "__main__":
    study_main(STUDY)
