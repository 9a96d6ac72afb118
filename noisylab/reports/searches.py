"""Figures of a search: how its best score grew, and which parameters mattered."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from noisylab.reports.canvas import Canvas
from noisylab.scheduling.history import importances


def history(studies: Mapping[str, Any]) -> Figure:
    canvas = Canvas(len(studies))
    for axes, study in canvas.panels(studies):
        scores = {
            state: np.array([100 * t.value if t.state.name == state else np.nan for t in study.trials])
            for state in ("COMPLETE", "PRUNED")
        }
        axes.plot(scores["PRUNED"], "x", color="grey", label="pruned: its forecast")
        axes.plot(scores["COMPLETE"], "o", label="completed")
        axes.plot(np.fmax.accumulate(scores["COMPLETE"]), drawstyle="steps-post", label="best so far")
        axes.set(xlabel="trial", ylabel="validation score (%)")
    return canvas.finish()


def importance(studies: Mapping[str, Any]) -> Figure | None:
    if not (panels := {name: shares for name, study in studies.items() if (shares := importances(study))}):
        return None
    canvas = Canvas(len(panels), (4.2, 2))
    for axes, shares in canvas.panels(panels):
        axes.barh(list(shares), list(shares.values()))
        axes.invert_yaxis()
        axes.set_xlabel("share of the variation (fANOVA)")
    return canvas.finish()
