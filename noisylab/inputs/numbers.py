"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import functools

import numpy as np
import pandas as pd

from noisylab.inputs.sheets import Sheet

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "--", "–", "—", "."]
DECORATION = "[ \u00a0\u202f'’$€£¥%]"
EXPONENT = r"([eE][+-]?\d+)?"
PLAIN = rf"[+-]?(\d+\.?\d*|\.\d+){EXPONENT}"
STYLES = {
    ".": rf"{PLAIN}|[+-]?[1-9]\d{{0,2}}(,\d{{3}})+(\.\d*)?",
    ",": rf"[+-]?(\d+,?\d*|,\d+){EXPONENT}|[+-]?[1-9]\d{{0,2}}(\.\d{{3}})+(,\d*)?",
}


class Numbers:
    """The numbers in a sheet. A cell such as 1,234 is read as the others in its column or file show."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet

    def share(self, column: str) -> float:
        """The share of the column's filled cells that are numbers."""
        if self._as_they_are(column) is not None:
            return 1.0
        text = self._bare(column).dropna()
        text = text.iloc[:: len(text) // 5000 + 1]
        return float(text.str.fullmatch("|".join(STYLES.values())).mean()) if len(text) else 1.0

    def read(self, column: str) -> np.ndarray:
        """NaN where a value is missing."""
        values = self._parse(column) if (plain := self._as_they_are(column)) is None else plain
        numbers = values.to_numpy(np.float64, na_value=np.nan)
        if (huge := np.abs(numbers) > 1e18).any():  # their squares would overflow
            raise self.sheet.fault(column, pd.Series(huge, values.index), "is infinite or too large. Mend or empty it.")
        return numbers

    def _as_they_are(self, column: str) -> pd.Series | None:
        """Most columns need none of the work below, which would take a wide table a minute."""
        if self._is_numeric(column):
            return self.sheet.cells[column]
        try:
            return self.sheet.cells[column].astype("float64[pyarrow]") if self.sheet.separator == "," else None
        except ValueError:
            return None

    def _is_numeric(self, column: str) -> bool:
        return self.sheet.cells[column].dtype.kind in "biuf"

    def _parse(self, column: str) -> pd.Series:
        text = self._bare(column)
        if text.str.fullmatch(PLAIN).all() and self.sheet.separator == ",":
            return text.astype("float64[pyarrow]")
        fits = {mark: text.str.fullmatch(style).fillna(True) for mark, style in STYLES.items()}
        mark = self._decimal_mark(column, text, fits)
        if not fits[mark].all():
            cause = "is not a number like the others. Mend it, or leave the column out with data.ignore."
            raise self.sheet.fault(column, ~fits[mark], cause)
        text = text.str.replace("." if mark == "," else ",", "", regex=False).str.replace(",", ".", regex=False)
        return text.astype("float64[pyarrow]")

    def _decimal_mark(self, column: str, text: pd.Series, fits: dict[str, pd.Series]) -> str:
        if fits["."].sum() != fits[","].sum():
            return max(fits, key=lambda mark: fits[mark].sum())
        if len(self._marks_in_use) == 1:
            return next(iter(self._marks_in_use))
        if not (doubtful := text.str.contains(",", regex=False).fillna(False)).any():
            return "."
        if self.sheet.separator == ";":
            return ","
        raise self.sheet.fault(
            column, doubtful, "may have a decimal comma or a thousands one. Write it without either."
        )

    @functools.cached_property
    def _marks_in_use(self) -> set[str]:
        marks = set()
        for column in self.sheet.cells:
            if not self._is_numeric(column):
                text = self._bare(column, 1000).dropna()
                fitting = [mark for mark, style in STYLES.items() if text.str.fullmatch(style).all()]
                marks |= set(fitting if len(fitting) == 1 else ())
        return marks

    @functools.lru_cache(maxsize=1)  # noqa: B019  (`share` and `read` ask in turn)
    def _bare(self, column: str, rows: int | None = None) -> pd.Series:
        text = self.sheet.cells[column].iloc[:rows]
        text = text.mask(text.str.lower().isin(MISSING))
        if text.str.fullmatch(PLAIN).all():
            return text
        text = text.str.replace(DECORATION, "", regex=True).str.replace("−", "-", regex=False)
        return text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # an accountant's minus
