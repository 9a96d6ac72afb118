"""Drawing the figures that a study asks for, each with its caption."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from noisylab.metric_names import TITLES
from noisylab.reports import accuracy, diagnostic_figures
from noisylab.reports.names import key_title
from noisylab.reports.study_results import StudyResults
from noisylab.spaces import space

logger = logging.getLogger(__name__)
MAX_OWN_CURVES = 8  # that are drawn unasked
OVER_SEEDS = "mean and standard deviation over the completed seeds"
KINDS = {
    "sweep": (accuracy.sweep, f"{{measure}}, against {{x}}: {OVER_SEEDS}."),
    "points": (accuracy.points, f"{{measure}}: {OVER_SEEDS}."),
    "curves": (accuracy.curves, f"{{metric}} by epoch: {OVER_SEEDS}."),
    "matrices": (diagnostic_figures.matrices, "True and estimated T. The error is the mean L1 distance between rows."),
    "weights": (diagnostic_figures.weights, "Importance weights at the end. The last bin holds all larger ones."),
    "selection": (
        diagnostic_figures.selection,
        "How well resampling by weight finds the right labels, beside FINE and MCD.",
    ),
    "pictures": (diagnostic_figures.pictures, "Training images X, and the part X1 that the classifier sees."),
}


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: Figure


def default_figures(study: StudyResults) -> list[space.Figure]:
    values: dict[str, set] = {}
    for group in study.groups:
        for key, value in group.choice.items():
            values.setdefault(key, set()).add(value)
    numeric = [
        key for key, found in values.items() if len(found) > 2 and all(isinstance(v, int | float) for v in found)
    ]
    sweeps = [space.Figure(kind="sweep", x=key) for key in numeric if not study.is_search]
    return [*(sweeps or [space.Figure(kind="points")]), space.Figure(kind="curves")]


def draw(study: StudyResults) -> Iterator[Drawing]:
    """A figure for which there is nothing to show is left out."""
    wishes = study.space.figures or default_figures(study)
    unasked = [name for name in study.own_metrics if name not in {wish.metric for wish in wishes}]
    wishes = [*wishes, *(space.Figure(kind="curves", metric=name) for name in unasked[:MAX_OWN_CURVES])]
    for wish in wishes if study.groups else []:
        function, caption = KINDS[wish.kind]
        if not study.tested:
            wish = wish.model_copy(update={"metric": wish.metric.replace("test_acc", "val_acc")})
        if wish.metric not in (*TITLES, *study.own_metrics):
            logger.warning("A figure has the metric %s, which no trial has logged.", wish.metric)
        elif figure := function(study, wish):
            about = re.sub(r"[./]", "_", {"sweep": wish.x, "curves": wish.metric}.get(wish.kind, ""))
            metric = TITLES.get(wish.metric, f"your metric {wish.metric}")
            caption = caption.format(measure=study.measure, x=key_title(wish.x), metric=metric)
            yield Drawing(f"{wish.kind}_{about}".rstrip("_"), wish.title or caption[0].upper() + caption[1:], figure)


def draw_search(histories: Mapping[str, Any]) -> Iterator[Drawing]:
    from noisylab.reports import searches
    from noisylab.scheduling.importance import RESAMPLES, importance_in

    caption = "The search's own trials, on one seed. The best of many noisy scores is biased upward."
    yield Drawing("history", caption, searches.history(histories))
    if panels := {name: found for name, search in histories.items() if (found := importance_in(search))}:
        caption = (
            "How much each parameter sets the best third of the trials apart (PED-ANOVA), where a pruned trial ranks "
            f"by how far it got: the median, and the middle 80%, of {RESAMPLES} resamples of the trials."
        )
        yield Drawing("importance", caption, searches.importance(panels))
