"""Tables as text. Names in them may be the user's, and stay text in every format."""

import re

import pandas as pd


class Bold(str):
    """A cell to emphasise."""


def to_csv(table: pd.DataFrame) -> str:
    def inert(column: pd.Series) -> pd.Series:
        if column.dtype.kind in "biuf":
            return column
        text = column.map(str, na_action="ignore") if column.dtype == object else column
        text = text.astype("string[pyarrow]").fillna("")
        return text.mask(text.str.match(r"[=+\-@\t\r]") & ~text.str.fullmatch(r"[+-][\d.]+"), "'" + text)

    names = inert(pd.Series(table.columns, dtype=object))
    safe = pd.DataFrame({name: inert(table[name]) for name in table}).set_axis(list(names), axis=1)
    return safe.to_csv(index=False, lineterminator="\n")


def lines_of(table: pd.DataFrame) -> list[list[str]]:
    """The header and the rows, with each cell on one line."""

    def one_line(cell: object) -> str:
        return cell if isinstance(cell, Bold) else " ".join(str(cell).split())

    return [[one_line(cell) for cell in row] for row in (table.columns, *table.to_numpy())]


def to_markdown(table: pd.DataFrame) -> str:
    def escaped(cell: str) -> str:
        text = re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", cell)
        return f"**{text}**" if isinstance(cell, Bold) else text

    header, *rows = ([escaped(cell) for cell in line] for line in lines_of(table))
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, ["---"] * len(header), *rows))
