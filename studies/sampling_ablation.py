"""Where RENT resamples from, and thresholding instead."""

from noisylab import Figure, Study

STUDY = Study(
    "sampling_ablation",
    figures=[
        Figure(kind="points"),
        Figure(kind="curves", panels=["transition.name"]),
    ],
)

if __name__ == "__main__":
    STUDY.main()
