"""A space: conditions that never compete, choices that do, and seeds that repeat both."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, field_validator

from noisylab.errors import InputError
from noisylab.options import Options, option, parse

MAX_TRIALS = 100_000
TABLE = "table"  # a tag, not a setting: choices that have one meet only the conditions with the same
Settings = dict[str, Any]
Objective = Literal["last", "last10", "best"]
Pruning = Literal["none", "failures", "rank"]
Role = Literal["sweep", "search", "rerun"]


def jsonable(value: Any) -> Any:
    """What JSON can hold, from what Python callers pass: tuples, ranges, NumPy values and paths."""
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        if value[MAX_TRIALS:]:
            raise InputError(f"A list has over {MAX_TRIALS:,} values, which is the limit of a space's trials.")
        return [jsonable(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else str(value) if isinstance(value, Path) else value


def as_list(value: Any) -> list:
    return value if isinstance(value, list) else [value]


def lowered(items: Iterable[tuple[Any, Any]]) -> Settings:
    """Refuses two spellings of one key, of which a dict would silently drop the first."""
    found: Settings = {}
    for spelling, value in items:
        if (key := str(spelling).strip().lower()) in found:
            raise InputError(f"{key} is given twice.")
        found[key] = value
    return found


def flat(grid: Any) -> Any:
    """`method: {name: rent}` means `method.name: rent`."""
    if not isinstance(grid, Mapping):
        return {} if grid is None else grid
    items = []
    for key, value in lowered(grid.items()).items():
        is_section = isinstance(value, Mapping) and "." not in key
        items += (
            [(f"{key}.{name}", item) for name, item in lowered(value.items()).items()] if is_section else [(key, value)]
        )
    return joined_metrics(lowered(items))


def joined_metrics(settings: Settings) -> Settings:
    """A list of metrics means all of them, and makes no axis."""
    names = settings.get("train.metrics")
    return settings | {"train.metrics": ",".join(map(str, names))} if isinstance(names, list) else settings


# Key -> a value, a list of values or a range. A grid stands for every combination; a list of grids for all theirs.
Grid = Annotated[Settings, BeforeValidator(flat)]
Grids = Annotated[list[Grid], BeforeValidator(as_list)]


class Figure(Options):
    kind: Literal["sweep", "points", "curves", "matrices", "weights", "selection", "pictures"] = option(
        ..., "What to draw."
    )
    x: str = option("", "For `sweep`: the key along the horizontal axis.")
    panels: list[str] = option([], "Choices that get a panel per value, as conditions do.")
    ends: list[str] = option([], "For `sweep`: the two methods to draw as its left and right end.")
    metric: str = option("test_acc", "For `curves`: a column of `metrics.jsonl`.")
    title: str = option("", "The caption.")


class SearchOptions(Options):
    trials: int | None = option(
        None,
        "Settings to try per condition and mapping under `choices`. Default: 30, unless `seconds` is set.",
        ge=1,
        le=MAX_TRIALS,
    )
    seconds: float | None = option(None, "Propose no more settings after this much time in all.", gt=0)
    patience: int | None = option(
        None, "Propose no more once so many settings in a row have gained less than a standard error.", ge=1
    )
    seed: int = option(1000, "The seed of every searched trial. It must not be among `seeds`.", ge=0)
    finalists: int = option(3, "How many of the best settings are rerun on `seeds`.", ge=1, le=MAX_TRIALS)
    per_method: bool = option(False, "Give each method a search of its own, over the ranges that it declares.")
    start: Grids = option([], "Settings within the ranges to try first.")
    baselines: Grids = option([], "Settings to run on `seeds` beside the finalists.")


class Space(Options):
    name: str = option(..., "Default: the file's name.", pattern=r"^\w[^/\\]*$")
    preset: str = option("", "Set by `--preset`.")
    description: str = option("", "Shown in the report.")
    experiment: str = option("", "Its name in MLflow and in the report. Default: NAME-PRESET.")
    base: Grid = option({}, "Settings that every trial has.")
    conditions: Grids = option([{}], "Data and noise. Conditions never compete with each other.", min_length=1)
    choices: Grids = option([{}], "What competes within a condition. A range makes the study a search.", min_length=1)
    tables: list[str] = option([], "Tables of a paper that take the whole space, for `--set table=`.")
    seeds: Annotated[list[int], BeforeValidator(as_list)] = option(
        [0, 1, 2], "Each setting runs on each. Default: 0, 1, 2.", min_length=1
    )
    objective: Objective = option("last10", "The validation score at the last epoch, over the last 10, or at the best.")
    pruning: Literal["auto", Pruning] = option(
        "auto", "`auto` stops failures in a sweep, and prunes by rank in a search."
    )
    search: SearchOptions = option(SearchOptions(), "See below.")
    reference: Grid = option({}, "The choice that paired differences are taken against. Default: the first.")
    figures: list[Figure] = option([], "Default: a figure for each numeric axis, and the learning curves.")
    plugins: Annotated[list[Path], BeforeValidator(as_list)] = option(
        [], "Python files or packages with [your own parts](extending.md)."
    )

    inherited: list[str] = option([], "Set by `extends`: what came from the parent.")

    @field_validator("search", mode="before")
    @classmethod
    def _named_faults(cls, value: Any) -> Any:
        return parse(SearchOptions, value, "search") if isinstance(value, Mapping) else value

    @property
    def title(self) -> str:
        return "-".join(filter(None, (self.name, self.preset)))
