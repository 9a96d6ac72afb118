"""From a space and the user's overrides to validated trials."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisylab.errors import InputError
from noisylab.plugins import load_plugins
from noisylab.training import config as configs
from noisylab.training.config import TrialConfig
from noisylab.training.identity import trial_key
from noisylab.tuning.axes import (
    combinations,
    full_range,
    is_range,
    override,
    refuse_too_many,
    refuse_unused,
    size,
    starting_value,
    stated_keys,
)
from noisylab.tuning.published import published_figure
from noisylab.tuning.record import Entry, Role
from noisylab.tuning.space import Settings, Space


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
            self.settings,
            config.flat(),
            self.proposal,
            published_figure(config),
        )


class Plan:
    def __init__(self, space: Space, overrides: Mapping[str, Any] = {}, plugins: Sequence[Path] = ()) -> None:
        space = space.model_copy(update={"plugins": [*space.plugins, *(Path(p).absolute() for p in plugins)]})
        load_plugins(space.plugins)
        refuse_unused(space, stated_keys(space))
        self.space = space = override(space, overrides)
        refuse_unused(space, [key for key in overrides if "." in key and not key.startswith("search.")])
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
        refuse_too_many(len(conditions) * len(self.space.seeds) * sum(map(size, grids)))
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
        axes = {
            key: full_range(space, key, value) if is_range(value) else value for key, value in space.choices[0].items()
        }
        start = [
            {key: starting_value(axes, key, value) for key, value in point.items()} for point in space.search.start
        ]
        search = space.search.model_copy(update={"start": start})
        self.space, self.jobs = space.model_copy(update={"choices": [axes], "search": search}), []
        for job in self.samples():
            if not job.config.data.val_fraction:
                raise InputError("A search needs data.val_fraction above 0: training accuracy cannot rank.")
