"""The arms of a search. Each mapping under `choices` is one, with a budget, rungs and finalists of its own."""

from contextlib import suppress
from typing import Any

from noisylab.config.option_lookup import applies, options_of
from noisylab.data import DataStore
from noisylab.errors import InputError
from noisylab.methods import METHODS
from noisylab.options import Range, parse, search_range, tunable
from noisylab.spaces.axes import chosen_in, is_range
from noisylab.spaces.space import Settings, Space, as_list


def is_search(space: Space) -> bool:
    return space.search.per_method or any(is_range(value) for grid in space.choices for value in grid.values())


def with_full_arms(space: Space, store: DataStore) -> Space:
    """The space with every range and starting point spelled out."""
    if space.search.seed in space.seeds:
        raise InputError(f"search.seed={space.search.seed} is among the seeds, but the reruns need fresh ones.")
    search, grids = space.search, space.choices
    if search.per_method:  # the defaults run beside the finalists, so that tuning can be seen to pay or not
        defaults = [{key: axis for key, axis in grid.items() if not is_range(axis)} for grid in grids]
        search = search.model_copy(update={"baselines": [*search.baselines, *defaults]})
        grids = [arm for grid in grids for arm in _per_method(space, grid)]
    if search.start and len(grids) > 1:
        raise InputError("search.start needs a search with one mapping under `choices`.")
    arms = []
    for grid in grids:
        alone = space.model_copy(update={"choices": [grid], "search": type(search)()})
        arms.append(
            {key: full_range(alone, key, axis, store) if is_range(axis) else axis for key, axis in grid.items()}
        )
    start = [{key: starting_value(arms[0], key, value) for key, value in point.items()} for point in search.start]
    return space.model_copy(update={"choices": arms, "search": search.model_copy(update={"start": start})})


def _per_method(space: Space, grid: Settings) -> list[Settings]:
    arms = []
    for name in as_list((space.base | grid).get(METHODS.key, "ce")):
        options = METHODS.options(str(name).lower())
        declared = {f"method.{option}": "search" for option in tunable(options)}
        searched = {key: axis for key, axis in declared.items() if key not in space.base | grid}
        arms.append(grid | {METHODS.key: name} | searched)
    return arms


def full_range(space: Space, key: str, value: Any, store: DataStore) -> dict[str, Any]:
    """A range in full. The word `search` stands for the one that the option declares."""
    section, _, name = key.partition(".")
    owners = [c[section] for names, _ in chosen_in(space) if applies(key, c := options_of(names, store))]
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
            return as_list(axis)[as_list(axis).index(value)]
        if axis["low"] <= float(value) <= axis["high"]:
            return int(value) if axis["integer"] else float(value)
    raise InputError(f"search.start has {key}={value}, which is outside the choices.")
