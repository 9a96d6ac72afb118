"""From a space and the user's overrides to validated trials."""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisylab.errors import InputError
from noisylab.options import Range, parse, search_range
from noisylab.plugins import load_plugins
from noisylab.training import config as configs
from noisylab.training.config import CHOSEN, TrialConfig
from noisylab.training.identity import trial_key
from noisylab.tuning.published import published_figure
from noisylab.tuning.record import Entry, Role
from noisylab.tuning.space import Settings, Space

MAX_TRIALS = 100_000
CHOOSERS = (
    "data.name",
    *(registry.key for registry in CHOSEN.values()),
)  # keys that decide which others apply


@dataclass(frozen=True)
class Job:
    role: Role
    condition: Settings
    choice: Settings
    settings: Settings
    config: TrialConfig
    proposal: Settings = field(default_factory=dict)

    @functools.cached_property
    def entry(self) -> Entry:
        """Lazy, because the key reads the data."""
        config = self.config
        return Entry(
            trial_key(config),
            self.role,
            self.condition,
            self.choice,
            config.seed,
            {key: str(value) if isinstance(value, Path) else value for key, value in self.settings.items()},
            config.flat(),
            self.proposal,
            published_figure(config),
        )


class Plan:
    def __init__(self, space: Space, overrides: Mapping[str, Any] = {}, plugins: Sequence[Path] = ()) -> None:
        space = space.model_copy(update={"plugins": [*space.plugins, *(Path(p).absolute() for p in plugins)]})
        load_plugins(space.plugins)
        _refuse_unused(space, _keys(space))
        self.space = space = override(space, overrides)
        _refuse_unused(space, [key for key in overrides if "." in key and not key.startswith("search.")])
        self.conditions = [point for grid in space.conditions for point in combinations(grid)]
        if any(is_range(value) for grid in (space.base, *space.conditions) for value in grid.values()):
            raise InputError("A range can only stand under `choices`.")
        self.is_search = any(is_range(value) for grid in space.choices for value in grid.values())
        if self.is_search:
            self._check_search()
        fixed = space.search.baselines if self.is_search else space.choices
        self.jobs = self.repeated("rerun" if self.is_search else "sweep", self.conditions, fixed)
        if space.pruning == "rank" and not all(job.config.data.val_fraction for job in self.jobs):
            raise InputError("pruning=rank needs data.val_fraction above 0: training accuracy cannot rank.")

    def job(self, role: Role, condition: Settings, choice: Settings, seed: int) -> Job:
        """An option goes only to the trials that have it, so `method.alpha` leaves RENT alone."""
        given = self.space.base | condition | choice | {"seed": seed}
        classes = configs.options_of(given)
        settings = {key: value for key, value in given.items() if configs.applies(key, classes)}
        config = configs.resolve(settings)
        flat = config.flat()
        resolved = [{key: flat[key] for key in axes if key in flat} for axes in (condition, choice)]
        return Job(role, resolved[0], resolved[1], settings, config, choice if role == "search" else {})

    def repeated(self, role: Role, conditions: list[Settings], grids: list[Settings]) -> list[Job]:
        """Seeds vary fastest, so trials that start together do not wait for the same shared warm-up."""
        _refuse_too_many(len(conditions) * len(self.space.seeds) * sum(map(_size, grids)))
        jobs: dict[str, Job] = {}
        for condition, grid in itertools.product(conditions, grids):
            for choice, seed in itertools.product(combinations(grid), self.space.seeds):
                job = self.job(role, condition, choice, seed)
                jobs.setdefault(repr(job.config.flat()), job)
        return list(jobs.values())

    def pruning(self, job: Job) -> str:
        if self.space.pruning == "auto" or (job.role == "rerun" and self.space.pruning == "rank"):
            return "rank" if job.role == "search" else "failures"
        return self.space.pruning

    def samples(self) -> Iterator[Job]:
        """The fixed trials and, in a search, those at the ends of every range."""
        yield from self.jobs
        if self.is_search:
            (axes,) = self.space.choices
            for end, condition in itertools.product(("low", "high"), self.conditions):
                corner = {key: value[end] if is_range(value) else value for key, value in axes.items()}
                yield from (self.job("search", condition, c, self.space.search.seed) for c in combinations(corner))

    def check_data(self) -> None:
        """Fetch and check every data set before anything starts."""
        for job in self.samples():
            _ = job.entry

    def _check_search(self) -> None:
        space = self.space
        if len(space.choices) > 1:
            raise InputError("A search takes one mapping under `choices`, not a list of them.")
        if space.search.seed in space.seeds:
            raise InputError(f"search.seed={space.search.seed} is among the seeds, but the reruns need fresh ones.")
        axes = {key: _range(space, key, value) if is_range(value) else value for key, value in space.choices[0].items()}
        start = [{key: _within(axes, key, value) for key, value in point.items()} for point in space.search.start]
        search = space.search.model_copy(update={"start": start})
        self.space, self.jobs = space.model_copy(update={"choices": [axes], "search": search}), []
        for job in self.samples():
            if not job.config.data.val_fraction:
                raise InputError("A search needs data.val_fraction above 0: training accuracy cannot rank.")


def is_range(value: Any) -> bool:
    return isinstance(value, Mapping) or value == "search"


def values_of(axis: Any) -> list:
    return list(axis) if isinstance(axis, list | tuple | range) else [axis]


def combinations(grid: Settings) -> list[Settings]:
    _refuse_too_many(_size(grid))
    for key in (key for key, axis in grid.items() if not values_of(axis)):
        raise InputError(f"{key} has no values.")
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*map(values_of, grid.values()))]


def override(space: Space, overrides: Mapping[str, Any]) -> Space:
    """Apply `--set`. A key that is an axis is replaced there; a list makes a new axis of any other."""
    fields = space.model_dump()
    for key, value in overrides.items():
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


def _size(grid: Settings) -> int:
    return math.prod(len(values_of(axis)) for axis in grid.values())


def _refuse_too_many(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"This space has {trials:,} trials or more; the limit is {MAX_TRIALS:,}.")


def _keys(space: Space) -> list[str]:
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


def _refuse_unused(space: Space, keys: list[str]) -> None:
    """Refuse a key that no trial has."""
    chosen = [(names, given, configs.options_of(names)) for names, given in _chosen(space)]
    for key in keys:
        if key not in CHOOSERS and not any(key in given and configs.applies(key, c) for _, given, c in chosen):
            configs.refuse_misplaced(key, next(names for names, given, _ in chosen if key in given))


def _range(space: Space, key: str, value: Any) -> dict[str, Any]:
    """A range in full. The word `search` stands for the one that the option declares."""
    section, _, name = key.partition(".")
    owners = [c[section] for names, _ in _chosen(space) if configs.applies(key, c := configs.options_of(names))]
    if not owners:  # an override has removed the only method with this option
        return {"low": 0, "high": 1, "log": False, "integer": False}
    interval = search_range(owners[0], name) if value == "search" else parse(Range, value, key)
    if interval is None:
        raise InputError(f"{key} declares no search range. Give one as {{low: ..., high: ..., log: ...}}.")
    return interval.model_dump() | {"integer": owners[0].model_fields[name].annotation in (int, int | None)}


def _within(axes: Settings, key: str, value: Any) -> Any:
    """A starting value, as its axis spells it."""
    axis = axes.get(key, [])
    with suppress(TypeError, ValueError):
        if not is_range(axis):
            return values_of(axis)[values_of(axis).index(value)]
        if axis["low"] <= float(value) <= axis["high"]:
            return int(value) if axis["integer"] else float(value)
    raise InputError(f"search.start has {key}={value}, which is outside the choices.")
