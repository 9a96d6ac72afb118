"""Figures of accuracy: along an axis, setting by setting, and over the epochs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noisylab.metrics import METRICS, SHARES
from noisylab.reports.canvas import MAX_LINES, Canvas, colours
from noisylab.reports.study_results import SeedGroup, StudyResults
from noisylab.spaces import space
from noisylab.spaces.labels import label, text


def split_into_panels(study: StudyResults, keys: Sequence[str], without: str = "") -> dict[str, list[SeedGroup]]:
    """A panel per condition and value of `keys`. A setting that lacks a key, as CE lacks T, joins them all."""
    panels: dict[str, list[SeedGroup]] = {}
    places = [
        ({k: v for k, v in s.condition.items() if k != without}, {k: s.choice[k] for k in keys if k in s.choice})
        for s in study.settings
    ]
    widest = max(len(chosen) for _, chosen in places)
    for title, (condition, chosen) in {label(c | k): (c, k) for c, k in places if len(k) == widest}.items():
        panels[title] = [
            s
            for s, (c, k) in zip(study.settings, places, strict=True)
            if c == condition and k.items() <= chosen.items()
        ]
    return panels


def _name(setting: SeedGroup, hidden: Sequence[str]) -> str:
    shown = {key: value for key, value in setting.choice.items() if key not in hidden}
    return label(shown) or setting.trials[0][0].config["method.name"]


def _headline(study: StudyResults, settings: Sequence[SeedGroup]) -> np.ndarray:
    return 100 * np.array([setting.spread(study.headline) for setting in settings]).T


def _mark_failures(
    axes: Axes, places: Sequence[float], settings: Sequence[SeedGroup], colour: object, row: int
) -> None:
    for place, setting in zip(places, settings, strict=True):
        if setting.failed:
            where = axes.get_xaxis_transform()
            axes.text(
                place, 0.02 + 0.06 * row, f"{setting.failed} failed", transform=where, color=colour, ha="center", size=7
            )


def sweep(study: StudyResults, figure: space.Figure) -> Figure | None:
    """Values stand evenly spaced, because the papers' grids mix zeros, decades and end points."""

    def position(setting: SeedGroup) -> object:
        end = setting.choice.get("method.name")
        return (setting.condition | setting.choice).get(figure.x, end if end in figure.ends else None)

    def values(settings: list[SeedGroup]) -> list:
        found = dict.fromkeys(map(position, settings))
        inner: list = [value for value in found if value is not None and value not in figure.ends]
        inner = sorted(inner) if all(isinstance(value, int | float) for value in inner) else inner
        return [value for value in (*figure.ends[:1], *inner, *figure.ends[1:]) if value in found]

    panels = split_into_panels(study, figure.panels, without=figure.x)
    panels = {title: settings for title, settings in panels.items() if len(values(settings)) > 1}
    if not panels:
        return None
    # A choice that is the same throughout each panel names no line.
    hidden = [figure.x, *figure.panels]
    keys = {key for setting in study.settings for key in setting.choice} - {"method.name"}
    hidden += [k for k in keys if all(len({s.choice.get(k) for s in group}) == 1 for group in panels.values())]
    canvas, colour = Canvas(len(panels)), colours(_name(s, hidden) for s in study.settings)
    for axes, settings in canvas.panels(panels):
        ticks, lines = values(settings), dict[str, list[SeedGroup]]()
        for setting in settings:
            lines.setdefault(_name(setting, hidden), []).append(setting)
        for row, (name, line) in enumerate(list(lines.items())[:MAX_LINES]):
            if position(line[0]) is None:  # a rival that does not have this key
                mean, std = _headline(study, line)[:, 0]
                axes.axhline(mean, color=colour[name], linestyle="--", label=name)
                axes.axhspan(mean - np.nan_to_num(std), mean + np.nan_to_num(std), color=colour[name], alpha=0.1, lw=0)
                _mark_failures(axes, [(len(ticks) - 1) / 2], line[:1], colour[name], row)
                continue
            line.sort(key=lambda setting: ticks.index(position(setting)))
            named = isinstance(ticks[len(ticks) // 2], str) and not figure.ends  # names have no order to join
            places = [ticks.index(position(s)) + 0.12 * named * (row - (len(lines) - 1) / 2) for s in line]
            mean, std = _headline(study, line)
            axes.errorbar(places, mean, std, fmt="o" if named else "o-", color=colour[name], capsize=2, label=name)
            _mark_failures(axes, places, line, colour[name], row)
        axes.set_xticks(range(len(ticks)), [text(tick) for tick in ticks])
        axes.set(xlabel=figure.x, ylabel=f"{study.measure} (%)")
    return canvas.finish()


def points(study: StudyResults, figure: space.Figure) -> Figure:
    panels = split_into_panels(study, figure.panels)
    panels = {title: settings[:60] for title, settings in panels.items()}
    longest = max(len(setting.name) for setting in study.settings)
    size = (4 + 0.07 * longest, 1.2 + 0.25 * max(map(len, panels.values())))
    canvas = Canvas(len(panels), size, columns=2)
    for axes, settings in canvas.panels(panels):
        mean, std = _headline(study, settings)
        axes.errorbar(mean, range(len(settings)), xerr=std, fmt="o", capsize=2)
        for place, setting in enumerate(settings):
            if setting.published:
                axes.plot(100 * setting.published["mean"], place, "kx", label="published")
        names = [_name(s, figure.panels) + (f" ({s.failed} failed)" if s.failed else "") for s in settings]
        axes.set_yticks(range(len(settings)), names)
        axes.set(ylim=(len(settings) - 0.5, -0.5), xlabel=f"{study.measure} (%)")
    return canvas.finish()


def curves(study: StudyResults, figure: space.Figure) -> Figure | None:
    """The mean over the completed seeds, with each seed that stopped early dotted on its own."""
    if not any(figure.metric in row for _, result in study.trials for row in result.rows[-1:]):
        return None
    panels, scale = split_into_panels(study, figure.panels), 100 if figure.metric in SHARES else 1
    canvas, colour = Canvas(len(panels)), colours(_name(s, figure.panels) for s in study.settings)
    for axes, settings in canvas.panels(panels):
        for setting in settings[:MAX_LINES]:
            name = _name(setting, figure.panels)
            series = {e.seed: [scale * row.get(figure.metric, np.nan) for row in r.rows] for e, r in setting.trials}
            mean = np.mean([series.pop(seed) for seed in setting.completed] or [[np.nan]], axis=0)
            if not np.isnan(mean).all():
                axes.plot(np.arange(len(mean)) + 1, mean, color=colour[name], lw=1.2, label=name)
            for stopped in filter(None, series.values()):
                axes.plot(np.arange(len(stopped)) + 1, stopped, ":", color=colour[name], lw=1, label=f"{name}, stopped")
        if len(settings) > MAX_LINES:
            axes.set_title(f"{axes.get_title()} (the first {MAX_LINES} of {len(settings)} settings)")
        axes.set(
            xlabel="epoch, warm-up included",
            ylabel=METRICS.get(figure.metric, figure.metric) + (" (%)" if scale > 1 else ""),
        )
    return canvas.finish()
