"""Made-up workers for a real schedule. They report in a random order, fail, and are killed with their driver."""

import random
from pathlib import Path

from noisylab import Study
from noisylab.scheduling.collapse import collapse
from noisylab.scheduling.history import quiet_optuna
from noisylab.scheduling.schedule import Schedule
from noisylab.storage.results import Result, Rule, Status
from noisylab.storage.study_store import StudyStore

MAX_STEPS = 5000
GRIDS = [{"method.name": ["ce", "rent"]}, {"method.name": ["ce", "gce", "dws"], "train.lr": [0.01, 0.001]}]
ARMS = [
    {"method.name": ["ce", "gce"], "method.q": "search"},
    {"method.name": ["ce", "rent"], "method.budget": "search"},
    {"train.batch_size": {"low": 127, "high": 129}},  # soon used up, and its middle is the other arms' `ce`
    {"train.lr": "search"},
]


def random_space(rng):
    space = {
        "base": {"train.epochs": rng.choice([4, 12]), "train.warmup": rng.choice([1, 3]), "validation.score": "plain"},
        "conditions": {"noise.kind": "symmetric", "noise.rate": rng.choice([0.2, [0.2, 0.4]])},
        "seeds": [0, 1],
    }
    if rng.random() < 0.3:
        return space | {"choices": rng.sample(GRIDS, rng.randint(1, 2))}
    search = {"finalists": rng.randint(1, 2), "baselines": rng.choice([[], [{"method.name": "ce"}]]), "trials": 4}
    return space | {"choices": rng.sample(ARMS, rng.randint(1, 3)), "search": search}


def random_overrides(space, rng):
    options = {"objective": ["last10", "best"], "pruning": ["auto", "none", "failures", "rank"], "seed": [0, [0, 1]]}
    options |= {"search.trials": [3, 6]} if "search" in space else {"method.name": ["ce", ["ce", "dws"]]}
    return {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.6}


def whole_curve(key, config):
    """A trial's own, whatever the order. Most learn; some barely do, some never, and some diverge."""
    rng = random.Random(key)
    level = rng.choice([0.1, 0.16, *(rng.uniform(0.5, 0.9) for _ in range(5))])
    rows = []
    for epoch in range(1, (config.length if rng.random() < 0.9 else rng.randrange(config.length)) + 1):
        accuracy = round(level + (level > 0.2) * rng.gauss(0, 0.03), 2)  # rounded, so that there are ties
        row = {"epoch": epoch, "warmup": epoch <= config.train.warmup, "loss": 1.0, "seconds": 0.0}
        for split in ("train", "val"):
            row |= {f"{split}_acc": accuracy, f"{split}_acc_error": 0.01, f"{split}_chance": 0.1}
        rows.append(row | {"val_score": accuracy, "val_score_error": 0.01})
    return rows


class Worker:
    def __init__(self, assignment, rng):
        self.assignment, self.config, self.rng = assignment, assignment.spec.config, rng
        self.curve, self.reported = whole_curve(assignment.spec.key, self.config), 0
        self.finished = rng.randint(0, len(assignment.folder.read().rows))  # wherever its checkpoint was
        self.finished = min(self.finished, max(0, len(self.curve) - 1), self.config.train.warmup)

    def advance(self):
        result = None
        while result is None:
            self.finished = min(self.finished + 1, len(self.curve))
            rows, epoch = self.curve[: self.finished], self.finished - self.config.train.warmup
            if self.finished == len(self.curve):
                result = Result(Status.COMPLETED if epoch == self.config.train.epochs else Status.DIVERGED, "", rows)
            elif self.assignment.stops_on_collapse and (verdict := collapse(rows, self.config.train.epochs)):
                result = Result.pruned(rows, verdict)
            elif epoch in self.assignment.rungs or self.rng.random() < 0.1:
                result = Result(Status.UNFINISHED, "", rows)
        self.assignment.folder.write_rows(rows)
        news, self.reported = Result(result.status, result.reason, rows[self.reported :], result.verdict), len(rows)
        return news


class Simulation:
    def __init__(self, space, rng, folder="study"):
        self.space, self.rng, self.folder = space, rng, Path(folder).absolute()
        self.started = []
        self.ended = {}  # key -> its result, and the overrides under which it came about

    def run(self, overrides, faults=0.0):
        """One run of the command. Returns whether its driver lived to the end."""
        plan = Study(self.space).plan(settings=overrides)
        with quiet_optuna(), StudyStore.open(self.folder, plan.space) as store:
            schedule, workers, slots = Schedule(plan, store), {}, self.rng.randint(1, 4)
            for _ in range(MAX_STEPS):
                while len(workers) < slots and (assignment := schedule.start_next()):
                    self._check_start(assignment.spec.key, workers, overrides)
                    workers[assignment.spec.key] = Worker(assignment, self.rng)
                if not workers:
                    break
                if self._step(schedule, workers, overrides, faults) == "killed":
                    return False
            assert schedule.finished, "it waits for a trial that is not running, or never ends"
            schedule.close()
        self.entries, self.results = store.entries, {key: store.result(key) for key in store.entries}
        self._check_results(plan.space)
        return True

    def _step(self, schedule, workers, overrides, faults):
        key = self.rng.choice(sorted(workers))
        fault = self.rng.choice(["killed", "error", "restart", "moved"]) if self.rng.random() < faults else None
        if fault == "error":
            schedule.fail(key, "an error", "its traceback")
        elif fault == "moved":
            schedule.put_back(key)
        elif fault == "restart":
            workers[key] = Worker(workers[key].assignment, self.rng)
        elif fault is None and not schedule.report(key, workers[key].advance()):
            self.ended[key] = schedule.results[key], overrides
        if key not in schedule.running:
            del workers[key]
        return fault

    def _check_start(self, key, workers, overrides):
        assert key not in workers, "it runs twice at once"
        if key in self.ended:
            result, then = self.ended.pop(key)
            assert result.status == Status.PRUNED and then != overrides, "it runs again under the same rules"
        self.started.append(key)

    def _check_results(self, space):
        for key, result in self.results.items():
            assert result.status != Status.UNFINISHED
            if result.status != Status.PRUNED:
                continue
            entry, verdict = self.entries[key], result.verdict
            is_ranked = entry.role != "rerun" and space.pruning in ("rank", "auto" if entry.role == "search" else "")
            assert space.pruning != "none"
            assert verdict.rule in (Rule.COLLAPSE, Rule.RANK if is_ranked else Rule.FAR_BEHIND)
            assert verdict.objective == (space.objective if verdict.rule == Rule.RANK else None)
            assert verdict.rule == Rule.COLLAPSE or entry.role == "rerun" or verdict.rival in self.entries
