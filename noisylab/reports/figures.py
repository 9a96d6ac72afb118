"""Drawing the figures that a study asks for, each with its caption."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from noisylab.metrics import METRICS
from noisylab.reports import accuracy, diagnostic_figures
from noisylab.reports.study_results import StudyResults
from noisylab.spaces import space

KINDS = {
    "sweep": (accuracy.sweep, "Test accuracy against {x}: mean and standard deviation over the completed seeds."),
    "points": (accuracy.points, "Test accuracy: mean and standard deviation over the completed seeds."),
    "curves": (accuracy.curves, "Learning curves ({metric}): the mean over the completed seeds."),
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
    for setting in study.settings:
        for key, value in setting.choice.items():
            values.setdefault(key, set()).add(value)
    numeric = [
        key for key, found in values.items() if len(found) > 2 and all(isinstance(v, int | float) for v in found)
    ]
    sweeps = [space.Figure(kind="sweep", x=key) for key in numeric if not study.is_search]
    return [*(sweeps or [space.Figure(kind="points")]), space.Figure(kind="curves")]


def draw(study: StudyResults) -> Iterator[Drawing]:
    """A figure for which there is nothing to show is left out."""
    for wish in (study.space.figures or default_figures(study)) if study.settings else []:
        function, caption = KINDS[wish.kind]
        if not study.tested:
            caption = caption.replace("Test accuracy", "Validation score")
            wish = wish.model_copy(update={"metric": wish.metric.replace("test_acc", "val_acc")})
        if figure := function(study, wish):
            about = {"sweep": wish.x, "curves": wish.metric}.get(wish.kind, "").replace(".", "_")
            metric = METRICS.get(wish.metric, wish.metric)
            yield Drawing(
                f"{wish.kind}_{about}".rstrip("_"), wish.title or caption.format(x=wish.x, metric=metric), figure
            )


def draw_search(histories: Mapping[str, Any]) -> Iterator[Drawing]:
    from noisylab.reports import searches

    yield Drawing("history", "The search's history. Its best score is biased upward.", searches.history(histories))
    if figure := searches.importance(histories):
        yield Drawing("importance", "Parameter importance. Pruned trials count with their forecast.", figure)
