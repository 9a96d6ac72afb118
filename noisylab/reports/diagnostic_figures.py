"""Figures of the papers' diagnostics. Each shows the first completed seed of a setting."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from noisylab.reports.accuracy import name_of
from noisylab.reports.canvas import Canvas
from noisylab.reports.names import title
from noisylab.reports.study_results import StudyResults
from noisylab.spaces import space


def _diagnostics(study: StudyResults, part: str) -> dict[str, dict[str, Any]]:
    found = {}
    for group in study.groups:
        for entry in [entry for entry, _ in group.trials if entry.seed in group.completed][:1]:
            if part in (diagnostics := study.store.trial(entry.key).diagnostics()):
                condition = ", ".join(filter(None, [title(group.condition), f"seed {entry.seed}"]))
                last = group.completed[entry.seed].rows[-1]
                found[f"{name_of(group, [])} ({condition})"] = diagnostics | {"condition": condition, "last": last}
    return found


def _columns(panels: int, study: StudyResults) -> int:
    """A row per condition, if that fits a page."""
    return min(math.ceil(panels / len(study.conditions)), 5)


def matrices(study: StudyResults, _figure: space.Figure) -> Figure | None:
    panels = {}
    for name, found in _diagnostics(study, "matrix").items():
        if "true_matrix" in found:
            panels[f"true T ({found['condition']})"] = found["true_matrix"]
            name += f": error {found['last']['transition_error']:.2f}"
        panels[name] = found["matrix"]
    if not panels:
        return None
    canvas = Canvas(len(panels), (2.5, 2.7), columns=_columns(len(panels), study))
    for axes, matrix in canvas.panels(panels):
        image = axes.imshow(matrix, vmin=0, vmax=1, cmap="Blues")
        axes.set(xlabel="observed label", ylabel="clean class", xticks=[], yticks=[])
    canvas.figure.colorbar(image, ax=canvas.figure.axes, shrink=0.6)
    return canvas.finish()


def weights(study: StudyResults, _figure: space.Figure) -> Figure | None:
    if not (panels := _diagnostics(study, "weights")):
        return None
    canvas = Canvas(len(panels), (2.8, 2.4), columns=_columns(len(panels), study))
    for axes, found in canvas.panels(panels):
        for name, counts in found["weights"].items():
            axes.stairs(counts, np.linspace(0, 3, len(counts) + 1), fill=True, alpha=0.6, label=name)
        axes.axvline(1, color="black", linestyle=":", label="1/B")
        axes.set(xlabel="weight, in units of 1/B", ylabel="examples")
    return canvas.finish()


def selection(study: StudyResults, _figure: space.Figure) -> Figure | None:
    if not (panels := _diagnostics(study, "selection")):
        return None
    canvas = Canvas(len(panels), (2.8, 2.4), columns=_columns(len(panels), study))
    for axes, found in canvas.panels(panels):
        for place, (name, quality) in enumerate(found["selection"].items()):
            axes.bar(np.arange(len(quality)) + 0.27 * (place - 1), list(quality.values()), 0.27, label=name)
        axes.set_xticks(range(len(quality)), list(quality))
        axes.set_ylim(0, 1)
    return canvas.finish()


def pictures(study: StudyResults, _figure: space.Figure) -> Figure | None:
    if not (panels := _diagnostics(study, "pictures")):
        return None
    canvas = Canvas(len(panels), (5.5, 1.8), columns=2)
    for axes, found in canvas.panels(panels):
        strips = np.concatenate(list(found["pictures"].values())).astype(np.uint8)
        axes.imshow(strips, cmap="gray")
        axes.set_yticks([len(strips) / 4, 3 * len(strips) / 4], list(found["pictures"]))
        axes.set_xticks([])
        axes.grid(False)
    return canvas.finish()
