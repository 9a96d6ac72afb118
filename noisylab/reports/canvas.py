"""What all figures share: a grid of panels, colours and one legend."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
    "text.parse_math": False,  # names are the user's text
    "savefig.dpi": 130,
}
MAX_PANELS = 60
MAX_LINES = 20
Content = TypeVar("Content")


class Canvas:
    def __init__(self, panels: int, size: tuple[float, float] = (4.2, 3), columns: int = 3) -> None:
        self.omitted, panels = max(0, panels - MAX_PANELS), min(panels, MAX_PANELS)
        self.columns = min(panels, 2 if panels == 4 and columns == 3 else columns)
        self.rows = math.ceil(panels / self.columns)
        width, height = (max(size[0], 6.5), size[1] * 1.15) if panels == 1 else size
        self.figure = Figure((width * self.columns, height * self.rows), layout="constrained")

    def panels(self, contents: Mapping[str, Content]) -> Iterator[tuple[Axes, Content]]:
        for place, (title, content) in enumerate(list(contents.items())[:MAX_PANELS], 1):
            axes = self.figure.add_subplot(self.rows, self.columns, place)
            axes.set_title(textwrap.fill(title, round(13 * self.figure.get_figwidth() / self.columns)))
            yield axes, content

    def finish(self) -> Figure:
        legend = {
            name: mark
            for axes in self.figure.axes
            for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if legend:
            width = self.figure.get_figwidth()
            columns = max(1, min(len(legend), int(width / (0.75 + 0.07 * max(map(len, legend))))))
            self.figure.set_figheight(self.figure.get_figheight() + 0.2 * math.ceil(len(legend) / columns))
            self.figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=columns)
        if self.omitted:
            self.figure.suptitle(f"{self.omitted} more panels are not shown")
        return self.figure


def colours(names: Iterable[str]) -> dict[str, Any]:
    names = list(dict.fromkeys(names))
    pairs: Sequence = mpl.color_sequences["tab20"]
    palette = [*pairs[::2], *pairs[1::2]]
    return {name: palette[place % len(palette)] for place, name in enumerate(names)}
