"""The axes of a space: expanding them, and overriding them."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from noisylab.config.option_lookup import CHOOSERS, check_key
from noisylab.errors import InputError, nearest
from noisylab.options import parse
from noisylab.spaces.reading import load_space, shipped, shipped_names
from noisylab.spaces.space import MAX_TRIALS, TABLE, Settings, Space, as_list, joined_metrics, jsonable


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
    fields, overrides = space.model_dump(), joined_metrics(jsonable(overrides))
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
    wanted, known = [str(name).lower() for name in wanted], _tables_in(Space(**fields))
    for name in wanted:
        if name not in known:
            owners = " or ".join(study for study in shipped_names() if name in _tables_of_paper(study))
            hint = f"It is in {owners}, with --preset paper." if owners else nearest("", known)
            raise InputError(f"This study and preset have no table={name}. {hint}")
    if not {name.lower() for name in fields["tables"]} & set(wanted):
        fields["conditions"] = [grid for grid in fields["conditions"] if str(grid.get(TABLE)).lower() in wanted]


def _tables_in(space: Space) -> list[str]:
    return [str(name).lower() for name in (*space.tables, *(grid[TABLE] for grid in space.conditions if TABLE in grid))]


def _tables_of_paper(study: str) -> list[str]:
    try:
        return _tables_in(load_space(shipped(study), "paper"))
    except InputError:  # it has no such preset
        return []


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
