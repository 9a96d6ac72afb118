"""Figures of a search: how its best score grew, and which parameters mattered."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noisylab.reports.canvas import Canvas
from noisylab.reports.names import key_title
from noisylab.scheduling.importance import Importance


def history(searches: Mapping[str, Any]) -> Figure:
    canvas = Canvas(len(searches))
    for axes, search in canvas.panels(searches):
        numbers = np.arange(len(search.trials)) + 1
        scores = np.array([100 * t.value if t.state.name == "COMPLETE" else np.nan for t in search.trials])
        axes.plot(numbers, scores, "o", label="completed")
        axes.plot(numbers, np.fmax.accumulate(scores), drawstyle="steps-post", label="best so far")
        # An early score is not comparable with a final one, so these stand along the axis.
        stopped, bottom = numbers[np.isnan(scores)], axes.get_xaxis_transform()
        axes.plot(
            stopped, np.full(len(stopped), 0.03), "x", color="grey", transform=bottom, label="stopped early, no score"
        )
        axes.margins(y=0.15)
        axes.set(xlabel="trial", ylabel="objective (%)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return canvas.finish()


def importance(panels: Mapping[str, Importance]) -> Figure:
    canvas = Canvas(len(panels), (4.2, 2.2))
    for axes, found in canvas.panels(panels):
        low, middle, high = 100 * np.quantile(found.shares, [0.1, 0.5, 0.9], axis=0)
        order = np.argsort(-middle)
        axes.errorbar(
            middle[order], range(len(order)), xerr=np.stack([middle - low, high - middle])[:, order], fmt="o", capsize=3
        )
        axes.set_yticks(range(len(order)), [key_title(found.keys[place]) for place in order])
        verdict = (
            f"{key_title(found.leader)} matters most" if found.leader else "these trials cannot tell which matters most"
        )
        axes.set(xlim=(0, 100), ylim=(len(order) - 0.5, -0.5), xlabel="share of the importance (%)")
        axes.set_title(": ".join(filter(None, [axes.get_title(), verdict])), wrap=True)
    return canvas.finish()
