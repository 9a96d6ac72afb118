"""RENT over the resampling budget, against FL."""

from noisylab import Figure, Study

STUDY = Study(
    "budget_sweep",
    figures=[
        Figure(kind="sweep", x="method.budget", panels=["transition.name"]),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    STUDY.main()
