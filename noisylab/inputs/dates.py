"""Dates and times, with the year, the month or the day first."""

import warnings
from typing import Literal

import pandas as pd

Order = Literal["dmy", "mdy"]  # where the year comes first, either serves
TIME = r"([ T,]+\d{1,2}:\d\d.*)?"
YEAR_FIRST = rf"\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}{TIME}"
IN_NUMBERS = rf"(\d{{1,2}})([-/.])(\d{{1,2}})[-/.](?:\d\d){{1,2}}{TIME}"
IN_WORDS = rf"(\d{{1,2}}[ -][A-Za-z]{{3,9}}\.?|[A-Za-z]{{3,9}}\.? \d{{1,2}})[ ,-]+(\d\d){{1,2}}{TIME}"
DATES = 0.9  # the share of a column's filled cells that makes it one of dates


def date_order(text: pd.Series) -> Order | None:
    """None if these are no dates. A day above 12 shows the order; failing that, points mean that the day is first."""
    distinct = pd.Series(text[text != ""].unique()[:5000], dtype=text.dtype)
    if not len(distinct) or distinct.str.fullmatch(f"{YEAR_FIRST}|{IN_NUMBERS}|{IN_WORDS}").mean() < DATES:
        return None
    parts = distinct.str.extract(f"^{IN_NUMBERS}$").dropna(subset=0)
    first, second = ((parts[place].astype(int) > 12).sum() for place in (0, 2))
    order: Order = "dmy" if first > second or (first == second and (parts[1] == ".").any()) else "mdy"
    return order if read_dates(distinct, order).notna().mean() >= DATES else None


def read_dates(text: pd.Series, order: Order) -> pd.Series:
    """As the clock showed them, whatever its zone. NaT where a cell is no date."""
    codes, found = pd.factorize(text.str.replace(r"(:\d\d(\.\d+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$", r"\1", regex=True))
    distinct = pd.Series(found)
    year_first = distinct.str.fullmatch(YEAR_FIRST).astype(bool)
    with warnings.catch_warnings(action="ignore"):
        parts = [
            pd.to_datetime(part, format="mixed", dayfirst=day_first, errors="coerce", utc=True).dt.as_unit("s")
            for part, day_first in ((distinct[year_first], False), (distinct[~year_first], order == "dmy"))
        ]
    return pd.concat(parts).sort_index().iloc[codes].set_axis(text.index)
