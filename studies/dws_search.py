"""The four variance settings of DWS together, by Optuna."""

from noisylab import Figure, Study

STUDY = Study(
    "dws_search",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves"),
    ],
)

if __name__ == "__main__":
    STUDY.main()
