"""The axes of a space: expanding them, overriding them, and refusing those that make no sense."""

import itertools
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from noisylab.errors import InputError
from noisylab.options import Range, parse, search_range
from noisylab.training import config as configs
from noisylab.tuning.space import Settings, Space, plain

MAX_TRIALS = 100_000
# The keys that decide which others apply.
CHOOSERS = ("data.name", *(registry.key for registry in configs.CHOSEN.values()))


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) or value == "search"


def values_of(axis: Any) -> list:
    return axis if isinstance(axis, list) else [axis]


def combinations(grid: Settings) -> list[Settings]:
    refuse_too_many(size(grid))
    for key in (key for key, axis in grid.items() if not values_of(axis)):
        raise InputError(f"{key} has no values.")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*map(values_of, grid.values()))]


def override(space: Space, overrides: Mapping[str, Any]) -> Space:
    """Apply `--set`. A key that is an axis is replaced there; a list makes a new axis of any other."""
    fields = space.model_dump()
    for key, value in plain(overrides).items():
        if key in ("seed", "seeds"):
            fields["seeds"] = value
        elif key in ("objective", "pruning"):
            fields[key] = value
        elif key.startswith("search."):
            fields["search"][key.removeprefix("search.")] = value
        else:
            configs.check_key(key)
            holders = [grid for grid in (*fields["conditions"], *fields["choices"]) if key in grid]
            is_axis = len(values_of(value)) > 1 or is_range(value)
            kind = "conditions" if key.startswith(("data.", "noise.")) else "choices"
            if holders:  # the sibling grids too: one of them may choose something new that has this option
                kind = "conditions" if any(key in grid for grid in fields["conditions"]) else "choices"
            for grid in fields[kind] if holders or is_axis else []:
                grid[key] = value
            if not is_range(value):
                fields["base"][key] = values_of(value)[0]
            fields["search"]["start"] = [{k: v for k, v in p.items() if k != key} for p in fields["search"]["start"]]
    return parse(Space, fields)


def size(grid: Settings) -> int:
    return math.prod(len(values_of(axis)) for axis in grid.values())


def refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"This space has {trials:,} trials or more; the limit is {MAX_TRIALS:,}.")


def stated_keys(space: Space) -> list[str]:
    for key in (key for key, value in space.base.items() if isinstance(value, list)):
        raise InputError(f"{key} has several values, so it belongs under `choices` or `conditions`, not `base`.")
    axes = [key for grid in (*space.conditions, *space.choices, *space.search.baselines) for key in grid]
    if "seed" in (*axes, *space.base):
        raise InputError("A space lists its seeds under `seeds`.")
    for key in {key for grid in space.conditions for key in grid} & {key for grid in space.choices for key in grid}:
        raise InputError(f"{key} is both a condition and a choice.")
    for key in (*space.base, *space.reference, *(k for f in space.figures for k in (f.x, *f.panels) if k)):
        configs.check_key(key)
    # A base that is inherited may hold options that this space's own choices leave unused.
    return [*(key for key in space.base if key not in space.inherited), *axes]


def _chosen(space: Space) -> Iterator[tuple[Settings, set[str]]]:
    """Each combination of names in the space, with the keys that it is given."""
    for condition, choice in itertools.product(space.conditions, (*space.choices, *space.search.baselines)):
        grid = space.base | condition | choice
        for names in combinations({key: grid[key] for key in CHOOSERS if key in grid}):
            yield names, set(grid)


def refuse_unused(space: Space, keys: list[str]) -> None:
    """Refuse a key that no trial has."""
    chosen = [(names, given, configs.options_of(names)) for names, given in _chosen(space)]
    for key in keys:
        if key not in CHOOSERS and not any(key in given and configs.applies(key, c) for _, given, c in chosen):
            configs.refuse_misplaced(key, next(names for names, given, _ in chosen if key in given))


def full_range(space: Space, key: str, value: Any) -> dict[str, Any]:
    """A range in full. The word `search` stands for the one that the option declares."""
    section, _, name = key.partition(".")
    owners = [c[section] for names, _ in _chosen(space) if configs.applies(key, c := configs.options_of(names))]
    if not owners:  # an override has removed the only method with this option
        return {"low": 0, "high": 1, "log": False, "integer": False}
    interval = search_range(owners[0], name) if value == "search" else parse(Range, value, key)
    if interval is None:
        raise InputError(f"{key} declares no search range. Give one as {{low: ..., high: ..., log: ...}}.")
    return interval.model_dump() | {"integer": owners[0].model_fields[name].annotation in (int, int | None)}


def starting_value(axes: Settings, key: str, value: Any) -> Any:
    """A starting value, as its axis spells it."""
    axis = axes.get(key, [])
    with suppress(TypeError, ValueError):
        if not is_range(axis):
            return values_of(axis)[values_of(axis).index(value)]
        if axis["low"] <= float(value) <= axis["high"]:
            return int(value) if axis["integer"] else float(value)
    raise InputError(f"search.start has {key}={value}, which is outside the choices.")
