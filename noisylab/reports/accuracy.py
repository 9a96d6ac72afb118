"""Figures of accuracy: along an axis, setting by setting, and over the epochs."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noisylab.metric_names import SHARES, TITLES
from noisylab.reports.canvas import Canvas, drawable, method_colours, shades
from noisylab.reports.names import key_title, title, value_title
from noisylab.reports.study_results import SeedGroup, StudyResults
from noisylab.spaces import space

MAX_CURVES = 10  # in one panel; more are spread over several
MAX_POINTS = 60
MAX_TICKS = 20  # of numbers along an axis; of more, every few get a label
DASHES = ["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))]


def split_into_panels(study: StudyResults, keys: Sequence[str], without: str = "") -> dict[str, list[SeedGroup]]:
    """A panel per condition and value of `keys`. A setting that lacks a key, as CE lacks T, joins them all."""
    places = {
        group: (
            {k: v for k, v in group.condition.items() if k != without},
            {k: group.choice[k] for k in keys if k in group.choice},
        )
        for group in study.groups
    }
    widest = max(len(chosen) for _, chosen in places.values())
    titled = {
        title(condition | chosen): (condition, chosen) for condition, chosen in places.values() if len(chosen) == widest
    }
    return {
        name: [group for group, (own, its) in places.items() if own == condition and its.items() <= chosen.items()]
        for name, (condition, chosen) in titled.items()
    }


def _at_most(size: int, panels: dict[str, list[SeedGroup]]) -> dict[str, list[SeedGroup]]:
    """The panels, with those of more settings than that cut into even parts."""
    parts = {}
    for name, groups in panels.items():
        count = math.ceil(len(groups) / size)
        each = math.ceil(len(groups) / count)
        for part in range(count):
            parts[f"{name} ({part + 1} of {count})" if count > 1 else name] = groups[part * each : (part + 1) * each]
    return parts


def name_of(group: SeedGroup, hidden: Sequence[str]) -> str:
    shown = {key: value for key, value in group.choice.items() if key not in hidden}
    return drawable(title(shown or {"method.name": group.method}) + (" (untuned)" if group.tuned is False else ""))


def _wrapped(name: str, width: int) -> str:
    """Lines break only between the settings in a name."""
    return textwrap.fill(
        ", ".join(part.replace(" ", "\u00a0") for part in name.split(", ")), width, break_long_words=False
    )


def _styles(study: StudyResults, hidden: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By name. A method has one colour throughout, and its settings take shades of it."""
    colours, names = method_colours([group.method for group in study.groups]), dict[str, dict]()
    for group in study.groups:
        names.setdefault(group.method, {})[name_of(group, hidden)] = None
    return {
        name: {"color": shade, "linestyle": dashes}
        for method, own in names.items()
        for name, shade, dashes in zip(own, shades(colours[method], len(own)), itertools.cycle(DASHES))
    }


def _headline(study: StudyResults, groups: Sequence[SeedGroup]) -> np.ndarray:
    return 100 * np.array([group.spread(study.headline) for group in groups]).T


def _axis_title(study: StudyResults) -> str:
    return textwrap.fill(f"{study.measure} (%)", 38)


def _mark_failures(axes: Axes, places: Sequence[float], groups: Sequence[SeedGroup], colour: object, row: int) -> None:
    for place, group in zip(places, groups, strict=True):
        if group.failed:
            where, height = axes.get_xaxis_transform(), 0.02 + 0.06 * row
            axes.text(place, height, f"{group.failed} failed", transform=where, color=colour, ha="center", size=7)


def sweep(study: StudyResults, figure: space.Figure) -> Figure | None:
    """Values stand evenly spaced, because the papers' grids mix zeros, decades and end points."""

    def position(group: SeedGroup) -> Any:
        return (group.condition | group.choice).get(figure.x, group.method if group.method in figure.ends else None)

    def values(groups: list[SeedGroup]) -> list:
        found = dict.fromkeys(map(position, groups))
        inner: list = [value for value in found if value is not None and value not in figure.ends]
        inner = sorted(inner) if all(isinstance(value, int | float) for value in inner) else inner
        return [value for value in (*figure.ends[:1], *inner, *figure.ends[1:]) if value in found]

    panels = split_into_panels(study, figure.panels, without=figure.x)
    if not (panels := {name: groups for name, groups in panels.items() if len(values(groups)) > 1}):
        return None
    # A choice that is the same throughout each panel names no line.
    keys = {key for group in study.groups for key in group.choice} - {"method.name"}
    hidden = [figure.x, *figure.panels]
    hidden += [key for key in keys if all(len({g.choice.get(key) for g in groups}) == 1 for groups in panels.values())]
    canvas, styles = Canvas(len(panels)), _styles(study, hidden)
    for axes, groups in canvas.panels(panels):
        ticks, lines = values(groups), dict[str, list[SeedGroup]]()
        are_names = isinstance(ticks[len(ticks) // 2], str) and not figure.ends  # they have no order to join
        for group in groups:
            lines.setdefault(name_of(group, hidden), []).append(group)
        for row, (name, line) in enumerate(lines.items()):
            colour = styles[name]["color"]
            if position(line[0]) is None:  # a rival that does not have this key
                mean, std = _headline(study, line)[:, 0]
                axes.axhline(mean, color=colour, linestyle="--", label=name)
                axes.axhspan(mean - np.nan_to_num(std), mean + np.nan_to_num(std), color=colour, alpha=0.1, lw=0)
                _mark_failures(axes, [(len(ticks) - 1) / 2], line[:1], colour, row)
                continue
            line.sort(key=lambda group: ticks.index(position(group)))
            shift = 0.12 * (row - (len(lines) - 1) / 2) if are_names else 0
            places, (mean, std) = [ticks.index(position(group)) + shift for group in line], _headline(study, line)
            if are_names or len(line) == 1:
                axes.errorbar(places, mean, std, fmt="o", color=colour, capsize=2, label=name)
            else:
                axes.plot(places, mean, marker="o", label=name, **styles[name])
                axes.fill_between(places, mean - std, mean + std, color=colour, alpha=0.15, lw=0)
            _mark_failures(axes, places, line, colour, row)
        step = 1 if are_names or figure.ends else math.ceil(len(ticks) / MAX_TICKS)
        names = [drawable(value_title("method.name" if t in figure.ends else figure.x, t)) for t in ticks[::step]]
        is_crowded = (len(panels) > 1 or step > 1) and len(names) * max(map(len, names)) > 45
        axes.set_xticks(range(0, len(ticks), step), names, **({"rotation": 35, "ha": "right"} if is_crowded else {}))  # type: ignore[arg-type]
        axes.set(xlabel=key_title(figure.x), ylabel=_axis_title(study))
    return canvas.finish()


def points(study: StudyResults, figure: space.Figure) -> Figure:
    panels = _at_most(MAX_POINTS, split_into_panels(study, figure.panels))
    names = {group: _wrapped(name_of(group, figure.panels), 36) for group in study.groups}
    height = 1.2 + 0.17 * max(sum(names[group].count("\n") + 1.4 for group in groups) for groups in panels.values())
    canvas, colours = Canvas(len(panels), (5, height)), method_colours([group.method for group in study.groups])
    for axes, groups in canvas.panels(panels):
        for place, (group, mean, std) in enumerate(zip(groups, *_headline(study, groups), strict=True)):
            axes.errorbar(mean, place, xerr=std, fmt="o", capsize=2, color=colours[group.method])
            if group.first.published:
                axes.plot(100 * group.first.published["mean"], place, "kx", label="published")
        axes.set_yticks(range(len(groups)), [names[g] + (f" ({g.failed} failed)" if g.failed else "") for g in groups])
        axes.set(ylim=(len(groups) - 0.5, -0.5), xlabel=_axis_title(study))
    return canvas.finish()


def curves(study: StudyResults, figure: space.Figure) -> Figure | None:
    """The mean and spread over the completed seeds, with each seed that stopped early dotted on its own."""
    if not any(figure.metric in row for _, result in study.trials for row in result.rows):
        return None
    whole, scale = split_into_panels(study, figure.panels), 100 if figure.metric in SHARES else 1
    panels, styles = _at_most(MAX_CURVES, whole), _styles(study, figure.panels)
    has_own_legends = len(styles) > MAX_CURVES
    canvas = Canvas(len(panels), (4.2, 4 if has_own_legends else 3))
    for axes, groups in canvas.panels(panels):
        for group in groups:
            name = name_of(group, figure.panels)
            colour = styles[name]["color"]
            series = {e.seed: [scale * row.get(figure.metric, np.nan) for row in r.rows] for e, r in group.trials}
            completed = np.array([series.pop(seed) for seed in group.completed] or [[np.nan]])
            epochs, mean = np.arange(completed.shape[1]) + 1, completed.mean(axis=0)
            if not np.isnan(mean).all():
                axes.plot(epochs, mean, lw=1.2, label=_wrapped(name, 70), **styles[name])
                std = completed.std(axis=0, ddof=1) if len(completed) > 1 else 0
                axes.fill_between(epochs, mean - std, mean + std, color=colour, alpha=0.12, lw=0)
            for stopped in filter(None, series.values()):
                axes.plot(np.arange(len(stopped)) + 1, stopped, ":", color=colour, lw=1, label=f"{name}, stopped")
        unit = " (%)" if figure.metric in SHARES else ""
        axes.set(
            xlabel="epoch, warm-up included", ylabel=textwrap.fill(TITLES.get(figure.metric, figure.metric) + unit, 38)
        )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if has_own_legends and (marks := dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))):
            columns = 2 if max(map(len, marks)) < 24 else 1
            axes.legend(
                marks.values(), marks, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns, fontsize=8
            )
    if len(whole) == 1:  # the parts of one panel are read against each other
        limits = [limit for axes in canvas.figure.axes for limit in axes.get_ylim()]
        for axes in canvas.figure.axes:
            axes.set_ylim(min(limits), max(limits))
    return canvas.finish()
