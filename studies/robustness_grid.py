"""RENT against FL, over optimizers and network depths."""

from noisylab import Figure, Study

STUDY = Study(
    "robustness_grid",
    figures=[
        Figure(kind="sweep", x="model.name", panels=["train.optimizer", "transition.name"]),
    ],
)

if __name__ == "__main__":
    STUDY.main()
