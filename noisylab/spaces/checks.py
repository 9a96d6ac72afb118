"""Refusing, by name, whatever a space states that would have no effect."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from noisylab.config.option_lookup import CHOOSERS, applies, check_key, options_of, refuse_misplaced
from noisylab.data import DataStore
from noisylab.errors import InputError, nearest
from noisylab.methods import METHODS
from noisylab.metric_names import TITLES
from noisylab.metrics import METRICS
from noisylab.spaces.arms import is_search
from noisylab.spaces.axes import chosen_in, is_range, meets
from noisylab.spaces.labels import matches, text
from noisylab.spaces.space import TABLE, SearchOptions, Settings, Space, as_list
from noisylab.transition import TRANSITIONS
from noisylab.user_code import is_built_in


def check_as_written(space: Space, store: DataStore) -> None:
    for key, value in space.base.items():
        if isinstance(value, list):
            raise InputError(f"{key} has several values, so it belongs under `choices` or `conditions`, not `base`.")
    axes = [key for grid in (*space.conditions, *space.choices, *space.search.baselines) for key in grid]
    if "seed" in (*axes, *space.base):
        raise InputError("A space lists its seeds under `seeds`.")
    for condition, choice in itertools.product(space.conditions, space.choices):
        if meets(condition, choice) and (both := sorted((condition.keys() & choice.keys()) - {TABLE})):
            raise InputError(f"{both[0]} is both a condition and a choice.")
    for key in (*space.base, *space.reference):
        check_key(key)
    _check_figures(space)
    # A base that is inherited may hold options that this space's own choices leave unused.
    _refuse_unused(
        space,
        [key for key in (*space.base, *axes) if key != TABLE and (key in axes or key not in space.inherited)],
        store,
    )


def check_overridden(written: Space, space: Space, overrides: Mapping[str, Any], store: DataStore) -> None:
    _refuse_unused(space, [key for key in overrides if "." in key and not key.startswith("search.")], store)
    if any(is_range(value) for grid in (space.base, *space.conditions) for value in grid.values()):
        raise InputError("A range can only stand under `choices`.")
    if not is_search(written) and not is_search(space):
        stated = [f"search.{name}" for name, value in written.search if value != getattr(SearchOptions(), name)]
        stated = [] if "search" in written.inherited else stated
        if unused := [key for key in (*stated, *overrides) if key.startswith("search.") and key != "search.per_method"]:
            raise InputError(f"{unused[0]} is for a search, but this is a sweep: no choice is a range.")


def check_reference(written: Space, configs: list[Settings]) -> None:
    """`--set` may leave the reference out of a run, and so may a space that only inherits it."""
    if "reference" in written.inherited:
        return
    for key, wanted in written.reference.items():
        grids = (*written.choices, *written.search.baselines, *configs)
        values = [value for grid in grids if key in grid for value in as_list(grid[key])]
        if not any(matches(value, wanted) for value in values):
            raise InputError(
                f"The reference {key}={wanted} is none of the choices. {nearest(text(wanted), map(text, values))}"
            )


def _check_figures(space: Space) -> None:
    for figure in space.figures:
        for key in filter(None, (figure.x, *figure.panels)):
            check_key(key)
        if figure.kind == "sweep" and not figure.x:
            raise InputError("A figure of kind sweep needs `x`, the key along its axis.")
        if figure.metric not in TITLES and not _has_users_parts():
            raise InputError(f"A figure has the unknown metric {figure.metric}. {nearest(figure.metric, TITLES)}")
        if unknown := [name for name in figure.ends if name not in METHODS]:
            raise InputError(f"A figure ends in the unknown method {unknown[0]}. {nearest(unknown[0], METHODS)}")


def _has_users_parts() -> bool:
    """What they will log is not known before they run."""
    return not all(is_built_in(kind) for registry in (METHODS, TRANSITIONS, METRICS) for kind in registry.values())


def _refuse_unused(space: Space, keys: Iterable[str], store: DataStore) -> None:
    """Refuse a key that no trial has."""
    chosen = [(names, given, options_of(names, store)) for names, given in chosen_in(space)]
    for key in dict.fromkeys(keys):
        holders = [(names, classes) for names, given, classes in chosen if key in given]
        if key not in CHOOSERS and holders and not any(applies(key, classes) for _, classes in holders):
            refuse_misplaced(key, holders[0][0], store)
