"""What all figures share: their style and fonts, a grid of panels, and colours."""

import colorsys
import functools
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

FONT = "DejaVu Sans"  # it comes with Matplotlib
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
    "pdf.fonttype": 42,  # TrueType; publishers refuse the default, Type 3
}
MAX_PANELS = 120
# The two papers' methods have the same colour in every study.
COLOURS = {"rent": "#d62728", "dws": "#1f77b4", "rw": "#2ca02c", "fl": "#ff7f0e", "ce": "#555555"}
COLOURS |= {"causal": "#9467bd", "coteaching": "#17becf"}


@contextmanager
def figure_style(names: str) -> Iterator[None]:
    """Ours, whatever the caller's is, with the installed fonts that these names need."""
    fonts = dict.fromkeys([FONT, *filter(None, map(_font_with, sorted(set(names))))])
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE | {"font.family": list(fonts)})
        yield


def drawable(text: str) -> str:
    """A character that no installed font has would be an empty box, so it is spelled out."""
    return "".join(char if _font_with(char) else f"U+{ord(char):04X} " for char in text)


@functools.cache
def _font_with(char: str) -> str | None:
    if char.isascii():
        return FONT
    upright = [
        font for font in font_manager.fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name
    ]
    for font in sorted(
        upright, key=lambda font: (font.name != FONT, not font.fname.endswith(".ttf"), "Sans" not in font.name)
    ):
        try:
            if font_manager.get_font(font.fname).get_char_index(ord(char)):
                return font.name
        except OSError, RuntimeError:  # Matplotlib's list outlives a font
            continue
    return None


class Canvas:
    def __init__(self, panels: int, size: tuple[float, float] = (4.2, 3), columns: int = 2) -> None:
        self.omitted, panels = max(0, panels - MAX_PANELS), min(panels, MAX_PANELS)
        self.columns = min(panels, columns)
        self.rows = math.ceil(panels / self.columns)
        width, height = (max(size[0], 6.5), size[1] * 1.15) if panels == 1 else size
        self.figure = Figure((width * self.columns, height * self.rows), layout="constrained")

    def panels[Content](self, contents: Mapping[str, Content]) -> Iterator[tuple[Axes, Content]]:
        for place, (title, content) in enumerate(list(contents.items())[:MAX_PANELS], 1):
            axes = self.figure.add_subplot(self.rows, self.columns, place)
            axes.set_title(textwrap.fill(drawable(title), round(12 * self.figure.get_figwidth() / self.columns)))
            yield axes, content

    def finish(self) -> Figure:
        """With one legend for the panels that have none of their own."""
        legend = {
            name: mark
            for axes in self.figure.axes
            if not axes.get_legend()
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


def method_colours(methods: Sequence[str]) -> dict[str, Any]:
    """Other methods get hues that lie far from those before them."""
    others = [method for method in dict.fromkeys(methods) if method not in COLOURS]
    hues = {name: ((0.88 + 0.382 * place) % 1, (0.3, 0.55, 0.42)[place % 3], 0.6) for place, name in enumerate(others)}
    return COLOURS | {name: colorsys.hls_to_rgb(*hue) for name, hue in hues.items()}


def shades(colour: Any, count: int) -> list[Any]:
    """From dark to light, for several settings of one method."""
    if count == 1:
        return [colour]
    hue, _, saturation = colorsys.rgb_to_hls(*to_rgb(colour))
    return [colorsys.hls_to_rgb(hue, 0.2 + 0.55 * place / (count - 1), saturation) for place in range(count)]
