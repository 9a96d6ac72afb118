"""Every baseline that the two papers compare against, under one protocol."""

from noisylab import Figure, Study
from noisylab.cli import study_main

STUDY = Study("baseline_table", figures=[Figure(kind="points"), Figure(kind="curves")])

if __name__ == "__main__":
    study_main(STUDY)
