"""The axes of a space: expanding them, and overriding them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from noisylab.config.option_lookup import CHOOSERS, check_key
from noisylab.errors import InputError, nearest
from noisylab.options import parse
from noisylab.spaces.space import MAX_TRIALS, Settings, Space, as_list, jsonable

TABLE = "table"  # a tag, not a setting: choices that have one meet only the conditions with the same


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) or value == "search"


def meets(condition: Settings, choices: Settings) -> bool:
    return TABLE not in choices or bool({*as_list(condition.get(TABLE))} & {*as_list(choices[TABLE])})


def combinations(grid: Settings) -> list[Settings]:
    refuse_too_many(size(grid))
    for key, axis in grid.items():
        if axis == []:
            raise InputError(f"{key} has no values.")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*map(as_list, grid.values()))]


def override(space: Space, overrides: Mapping[str, Any]) -> Space:
    """Apply `--set`, with the same result in any order."""
    fields, overrides = space.model_dump(), jsonable(overrides)
    if {"seed", "seeds"} <= overrides.keys():
        raise InputError("seed and seeds are the same key. Give one of them.")
    if TABLE in overrides:
        _keep_tables(fields, as_list(overrides.pop(TABLE)))
    for key in sorted(overrides, key=lambda key: (key.startswith("search."), key)):
        if key in ("seed", "seeds"):
            fields["seeds"] = overrides[key]
        elif key in ("objective", "pruning"):
            fields[key] = overrides[key]
        elif key.startswith("search."):
            fields["search"][key.removeprefix("search.")] = overrides[key]
        else:
            _set(fields, key, overrides[key])
    return parse(Space, fields)


def _set(fields: dict[str, Any], key: str, value: Any) -> None:
    """A key that is an axis is replaced there; a list makes a new axis of any other."""
    check_key(key)
    if value == []:
        raise InputError(f"{key} has no values.")
    holders = [kind for kind in ("conditions", "choices") if any(key in grid for grid in fields[kind])]
    if not holders and (len(as_list(value)) > 1 or is_range(value)):
        holders = ["conditions" if key.startswith(("data.", "noise.")) else "choices"]
    for grid in (*fields["conditions"], *fields["choices"]) if len(holders) > 1 else ():
        grid.pop(key, None)
    for grid in fields[holders[0]] if holders else ():  # all of them: one may choose something new with this option
        grid[key] = value
    if not is_range(value):
        fields["base"][key] = as_list(value)[0]
    fields["search"]["start"] = [{k: v for k, v in point.items() if k != key} for point in fields["search"]["start"]]


def _keep_tables(fields: dict[str, Any], wanted: list) -> None:
    tables = [grid[TABLE] for grid in fields["conditions"] if TABLE in grid]
    for name in wanted:
        if name not in tables:
            raise InputError(f"This preset has no table={name}. {nearest('', tables)}")
    fields["conditions"] = [grid for grid in fields["conditions"] if grid.get(TABLE) in wanted]


def size(grid: Settings) -> int:
    return math.prod(len(as_list(axis)) for axis in grid.values())


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"This space has {trials:,} trials or more; the limit is {MAX_TRIALS:,}.")


def chosen_in(space: Space) -> Iterator[tuple[Settings, set[str]]]:
    """Each combination of names in the space, with the keys that it is given."""
    for condition, choice in itertools.product(space.conditions, (*space.choices, *space.search.baselines)):
        if meets(condition, choice):
            grid = space.base | condition | choice
            for names in combinations({key: grid[key] for key in CHOOSERS if key in grid}):
                yield names, set(grid)
