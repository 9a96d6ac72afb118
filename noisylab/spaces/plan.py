"""From a space and the user's overrides to validated trials."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisylab.config.option_lookup import applies, options_of
from noisylab.config.resolving import resolve
from noisylab.config.spec import TrialSpec, specify
from noisylab.config.trial_config import TrialConfig
from noisylab.data import DataStore
from noisylab.errors import InputError
from noisylab.plugins import find_plugin, load_plugins
from noisylab.spaces.arms import is_search, with_full_arms
from noisylab.spaces.axes import combinations, is_range, meets, override, refuse_too_many, size
from noisylab.spaces.checks import check_as_written, check_overridden, check_reference
from noisylab.spaces.space import TABLE, Pruning, Role, Settings, Space


@dataclass(frozen=True)
class Job:
    """A trial, and its place in the study."""

    role: Role
    condition: Settings
    choice: Settings
    settings: Settings  # as given
    config: TrialConfig
    data: DataStore = field(repr=False)
    proposal: Settings = field(default_factory=dict)
    arm: int = 0

    @functools.cached_property
    def spec(self) -> TrialSpec:
        """Lazy, because keys read the data, which a dry run need not have."""
        return specify(self.config, self.data)

    @property
    def key(self) -> str:
        return self.spec.key


class Plan:
    def __init__(
        self,
        written: Space,
        overrides: Mapping[str, Any] = {},
        plugins: Sequence[Path] = (),
        data: DataStore | None = None,
    ) -> None:
        files = [*written.plugins, *map(find_plugin, plugins)]
        load_plugins(files)
        self.data = data or DataStore()
        check_as_written(written, self.data)
        space = override(written.model_copy(update={"plugins": files}), overrides)
        check_overridden(written, space, overrides, self.data)
        self.conditions = [point for grid in space.conditions for point in combinations(grid)]
        self.is_search = is_search(space)
        self._lay_out(with_full_arms(space, self.data) if self.is_search else space)
        features = {(repr(job.condition), job.config.data.features) for job in self.samples}
        if len(features) > len(dict(features)) and "validation.score" not in space.base:
            # Rivals on other features would each correct their score by another T.
            self._lay_out(self.space.model_copy(update={"base": space.base | {"validation.score": "plain"}}))
        check_reference(written, [job.config.flat() for job in self.samples if written.reference])
        if (self.is_search or space.pruning == "rank") and not all(j.config.data.val_fraction for j in self.samples):
            what = "A search" if self.is_search else "pruning=rank"
            raise InputError(f"{what} needs data.val_fraction above 0: training accuracy cannot rank.")

    def _lay_out(self, space: Space) -> None:
        self.space, fixed = space, space.search.baselines if self.is_search else space.choices
        self.jobs = self.repeated("rerun" if self.is_search else "sweep", self.conditions, fixed)
        self.samples = [*self.jobs, *self._corners()]  # one or more of every kind of trial

    def job(self, role: Role, condition: Settings, choice: Settings, seed: int, arm: int = 0) -> Job:
        """An option goes only to the trials that have it, so `method.alpha` leaves RENT alone."""
        given = self.space.base | condition | choice | {"seed": seed}
        classes = options_of(given, self.data)
        settings = {key: value for key, value in given.items() if applies(key, classes)}
        config = resolve(settings, self.data)
        flat = config.flat()
        condition_as_resolved, as_resolved = ({k: flat[k] for k in axes if k in flat} for axes in (condition, choice))
        table = {TABLE: condition[TABLE]} if TABLE in condition else {}
        proposal = choice if role == "search" else {}
        return Job(role, table | condition_as_resolved, as_resolved, settings, config, self.data, proposal, arm)

    def repeated(self, role: Role, conditions: list[Settings], grids: list[Settings]) -> list[Job]:
        """Seeds vary fastest, so trials that start together do not wait for the same shared warm-up."""
        pairs = [pair for pair in itertools.product(conditions, grids) if meets(*pair)]
        refuse_too_many(len(self.space.seeds) * sum(size(grid) for _, grid in pairs))
        jobs: dict[str, Job] = {}
        for condition, grid in pairs:
            for choice, seed in itertools.product(combinations(grid), self.space.seeds):
                job = self.job(role, condition, choice, seed)
                jobs.setdefault(repr(job.config.flat()), job)
        return list(jobs.values())

    def pruning(self, job: Job) -> Pruning:
        pruning = self.space.pruning
        if pruning == "auto" or (job.role == "rerun" and pruning == "rank"):
            return "rank" if job.role == "search" else "failures"
        return pruning

    def keeps_warmup(self, job: Job) -> bool:
        """Whether its search leaves the warm-up alone. A range such as train.lr's enters it."""
        return all(key.startswith("method.") for key in job.proposal if is_range(self.space.choices[job.arm][key]))

    def _corners(self) -> Iterator[Job]:
        """In a search, the trials at the ends of every range."""
        arms = enumerate(self.space.choices if self.is_search else [])
        for (arm, axes), condition, end in itertools.product(arms, self.conditions, ("low", "high")):
            if meets(condition, axes):
                for choice in combinations({key: axis[end] if is_range(axis) else axis for key, axis in axes.items()}):
                    yield self.job("search", condition, choice, self.space.search.seed, arm)

    def fetch_data(self) -> list[TrialSpec]:
        """Download and check every data set and pretrained model, which a trial's key needs."""
        return [job.spec for job in self.samples]

    def compute_features(self) -> None:
        prepared = set()
        for job in self.samples:
            config = job.config
            for seed in {config.seed, *self.space.seeds} if config.data.features else ():
                if (config.data, seed) not in prepared:
                    prepared.add((config.data, seed))
                    self.data.splits(config.data, config.noise.options, seed, config.train.device)
