"""The causal method's weights by Optuna, with the policy ablation."""

from noisylab import Figure, Study

STUDY = Study(
    "causal_search",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves"),
    ],
)

if __name__ == "__main__":
    STUDY.main()
