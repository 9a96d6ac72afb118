"""What a search knows of a trial that has not ended."""

import math
from statistics import linear_regression

from noisylab.spaces.space import Objective
from noisylab.storage.results import Row

MIN_EPOCHS = 3  # for a trend


def forecast_score(rows: list[Row], epochs: int, objective: Objective) -> float:
    """Where the run's objective is heading.

    Under label noise the early leaders are the runs that memorise first, and the winner is often last. So a final
    score is forecast from the trend: a line in log(epoch), through the last two thirds of the run so far.
    """
    scores = [row["val_score"] for row in rows if not row["warmup"]]  # a shared warm-up would tie all rivals
    if objective == "best":
        return max(scores)
    start = len(scores) // 3
    slope, intercept = linear_regression([math.log(e + 1) for e in range(start, len(scores))], scores[start:])
    return intercept + slope * math.log(max(len(scores), 0.9 * epochs))
