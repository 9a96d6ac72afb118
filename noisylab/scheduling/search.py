"""Optuna proposes settings for each condition; the best are then rerun on fresh seeds."""

import math
import time
from collections import deque

import optuna
from optuna.trial import TrialState

from noisylab.config.keys import digest
from noisylab.config.option_lookup import CHOOSERS, applies, options_of
from noisylab.options import INCIDENTAL
from noisylab.scheduling.history import distributions, merit, outcome
from noisylab.seeding import derive
from noisylab.spaces.plan import Job, Plan
from noisylab.spaces.space import TABLE, Settings, Space
from noisylab.storage.results import Result
from noisylab.storage.study_store import StudyStore

DEFAULT_TRIALS = 30
REPEATS = 50  # proposals in a row that were all tried before: the space is used up


def trial_budget(space: Space) -> float:
    return space.search.trials or (math.inf if space.search.seconds else DEFAULT_TRIALS)


def search_id(space: Space, condition: Settings, arm: int) -> str:
    """A search goes on from its history as long as this stays the same."""
    base = {k: str(v) for k, v in space.base.items() if k not in INCIDENTAL}
    return digest([base, condition, [space.choices[arm]], space.search.seed, space.objective])


def searched_in(plan: Plan) -> list[tuple[Settings, int]]:
    """The condition and arm of each search. Those that resolve alike are searched once."""
    jobs = [job for job in plan.samples if job.role == "search"]
    return list({search_id(plan.space, job.condition, job.arm): (job.condition, job.arm) for job in jobs}.values())


class Search:
    """One arm's search in one condition."""

    def __init__(self, plan: Plan, condition: Settings, arm: int, store: StudyStore) -> None:
        self.plan, self.condition, self.arm, self.space = plan, condition, arm, plan.space
        self.id = search_id(self.space, condition, arm)
        self.axes = distributions({key: axis for key, axis in self.space.choices[arm].items() if key != TABLE})
        self.proposals = store.stored.proposals.setdefault(self.id, [])
        # A new stream on each resume, or the random start-up proposals would come again.
        seed = derive(self.space.search.seed, len(self.proposals)) % 2**32
        sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        self.study = optuna.create_study(direction="maximize", sampler=sampler)
        self.jobs: dict[str, Job] = {}
        self.open: dict[str, optuna.Trial] = {}
        self.merits: dict[str, tuple[int, float]] = {}
        self.scores: dict[str, tuple[float, float]] = {}  # with their standard errors; -inf unless completed
        for proposal in self.proposals:
            self.study.enqueue_trial(proposal)
            self._ask()
        for start in self.space.search.start[len(self.proposals) :]:
            self.study.enqueue_trial(start)

    @property
    def left(self) -> float:
        return 0 if self._has_stalled() else max(0, trial_budget(self.space) - len(self.jobs))

    def propose(self) -> Job | None:
        """None once the budget or the space is used up."""
        for _ in range(REPEATS if self.left else 0):
            if job := self._ask():
                self.proposals.append(job.proposal)
                return job
        return None

    def tell(self, key: str, result: Result) -> None:
        if trial := self.open.pop(key, None):
            epochs = self.jobs[key].config.train.epochs
            state, value, steps = outcome(result, epochs, self.space.objective)
            for step, score in steps.items():
                trial.report(score, step)
            self.study.tell(trial, value if state == TrialState.COMPLETE else None, state)
            self.merits[key] = merit(result, epochs, self.space.objective)
            self.scores[key] = -math.inf, 0
            if state == TrialState.COMPLETE and value is not None:
                self.scores[key] = value, result.selected.get("val_score_error", 0)

    def finalists(self) -> list[Job]:
        """One lucky early trial can outrank all later ones, so pruned trials fill the places that are left."""
        # Among equals the order is that of the proposals, which a resume repeats, and not that of the results.
        best = sorted((key for key in self.jobs if self.merits[key][0]), key=self.merits.__getitem__, reverse=True)
        proposals = [self.jobs[key].proposal for key in best[: self.space.search.finalists]]
        return self.plan.repeated("rerun", [self.condition], proposals)

    def _has_stalled(self) -> bool:
        scores, patience = [self.scores[key] for key in self.jobs if key in self.scores], self.space.search.patience
        if not patience or len(scores) <= patience:
            return False
        return max(score - error for score, error in scores[-patience:]) <= max(scores[:-patience])[0]

    def _ask(self) -> Job | None:
        """Optuna's next proposal, or None if it is one that was tried before."""
        trial, choice = self.study.ask(), Settings()
        for key in sorted(self.axes, key=lambda key: key not in CHOOSERS):
            if key in CHOOSERS or applies(key, options_of(self.space.base | self.condition | choice, self.plan.data)):
                choice[key] = _suggest(trial, key, self.axes[key])
        job = self.plan.job("search", self.condition, choice, self.space.search.seed, self.arm)
        if job.key in self.jobs:
            self.study.tell(trial, state=TrialState.FAIL)
            return None
        self.jobs[job.key], self.open[job.key] = job, trial
        return job


def _suggest(trial: optuna.Trial, key: str, axis: optuna.distributions.BaseDistribution) -> object:
    if isinstance(axis, optuna.distributions.IntDistribution):
        return trial.suggest_int(key, axis.low, axis.high, log=axis.log)
    if isinstance(axis, optuna.distributions.FloatDistribution):
        return trial.suggest_float(key, axis.low, axis.high, log=axis.log)
    assert isinstance(axis, optuna.distributions.CategoricalDistribution)
    return trial.suggest_categorical(key, axis.choices)


class Searches:
    """All of a study's searches, as one source of jobs. A sweep has none."""

    def __init__(self, plan: Plan, store: StudyStore) -> None:
        self.plan, self.space, self.seconds = plan, plan.space, store.stored.search_seconds
        self.searches = [Search(plan, condition, arm, store) for condition, arm in searched_in(plan)]
        self.id = digest([search.id for search in self.searches])
        self.turns = deque(self.searches)  # those that may propose more
        self.undecided = list(self.searches)  # those whose finalists are not named yet
        self._started: float | None = None

    @property
    def proposing(self) -> bool:
        return any(search.left for search in self.turns)

    @property
    def finished(self) -> bool:
        return not self.undecided

    def known(self) -> list[Job]:
        """What earlier runs proposed."""
        return [job for search in self.searches for job in search.jobs.values()]

    def to_come(self) -> int | None:
        """The most trials that are still to be named; None while time decides that."""
        if self.turns and self.space.search.seconds:
            return None
        reruns = len(self.undecided) * self.space.search.finalists * len(self.space.seeds)
        return reruns + int(sum(search.left for search in self.turns))

    def seconds_left(self) -> float:
        """Of a time budget for proposals."""
        return max(0, (self.space.search.seconds or 0) - self.seconds.get(self.id, 0)) if self.turns else 0

    def shares_warmups(self, job: Job) -> bool:
        """Whether later proposals can have this one's warm-up."""
        return job.role == "search" and self.plan.keeps_warmup(job)

    def tell(self, key: str, result: Result) -> None:
        for search in self.searches:
            search.tell(key, result)

    def next_jobs(self) -> list[Job]:
        """A new setting, or else a search's reruns. Empty while those must wait for its last trials."""
        if job := self._propose():
            return [job]
        for search in [search for search in self.undecided if not search.open]:
            self.undecided.remove(search)
            if reruns := search.finalists():
                return reruns
        return []

    def _propose(self) -> Job | None:
        """The searches take turns, so that a time budget is shared evenly."""
        if self._started is None:
            self._started = time.monotonic() - self.seconds.get(self.id, 0)
        elif self.turns:
            self.seconds[self.id] = time.monotonic() - self._started
        if self.seconds.get(self.id, 0) >= (self.space.search.seconds or math.inf):
            self.turns.clear()
        while self.turns:
            search = self.turns.popleft()
            if job := search.propose():
                self.turns.append(search)
                return job
        return None
