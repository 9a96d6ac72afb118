"""`--dry-run`: what a study will cost, its trials, and what the folder already has."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from noisylab.console import terminal
from noisylab.scheduling.cost import Estimate, Work, estimate
from noisylab.scheduling.history import quiet_optuna
from noisylab.scheduling.schedule import shorter_trial, stands
from noisylab.scheduling.search import Searches, searched_in, trial_budget
from noisylab.spaces.axes import is_range
from noisylab.spaces.labels import label, text
from noisylab.spaces.plan import Job, Plan
from noisylab.spaces.space import Settings, as_list
from noisylab.storage import tensors
from noisylab.storage.results import Status
from noisylab.storage.study_store import StudyStore
from noisylab.training.hardware import precision_of
from noisylab.training.trial import reusable_epochs
from noisylab.units import duration, size


class Preview:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        # Keys read the data, which a folder that has trials must have had. Without one, nothing is done yet.
        self.store = StudyStore.read(folder) if (folder / "study.json").exists() else None
        self.searches = Searches(plan, self.store) if self.store else None
        self.jobs = [*(self.searches.known() if self.searches else []), *plan.jobs]
        self.keys = {job.key for job in self.jobs} if self.store else set()
        self.states = [self._state(job) for job in self.jobs]
        self.unnamed = list(self._unnamed())

    def lines(self) -> Iterator[str]:
        yield from self._summary()
        yield ""
        yield from self._searched() if self.plan.is_search else ()
        for job, (status, _) in zip(self.jobs, self.states, strict=True):
            name = " | ".join(filter(None, (label(job.choice), label(job.condition), f"seed {job.config.seed}")))
            yield f"{status:<10} {job.config.train.warmup:>3} + {job.config.train.epochs:<4} {name}"

    def _summary(self) -> Iterator[str]:
        counts = Counter(status for status, _ in self.states)
        states = ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"
        trials = f"{len(self.jobs)}{' known' if self.plan.is_search else ''} ({states})"
        more = sum(part.count for part in self.unnamed)
        yield f"Study   {self.plan.space.title} in {self.folder}"
        if math.isinf(more):
            yield f"Trials  {trials}, and as many more as the time allows"
            yield f"Time    {duration(self.plan.space.search.seconds or 0)} for the proposals; their reruns follow"
            return
        yield f"Trials  {trials}" + (f", and at most {more:.0f} more" if more else "")
        work = [*(part for _, part in self.states if part), *self.unnamed]
        total = sum(job.config.length for job in self.jobs) + sum(p.count * p.job.config.length for p in self.unnamed)
        left = sum(part.count * (part.job.config.length - part.done) for part in work)
        yield f"Epochs  {total:.0f} in all, warm-up included; at most {left:.0f} still to run"
        if work:
            yield from _cost_lines(estimate(self.plan, work))

    def _state(self, job: Job) -> tuple[str, Work | None]:
        """A word for the trial, and the work that it has left."""
        if self.store is None:
            return "to run", Work(job)
        result = self.store.result(job.key)
        if stands(result, job, self.plan, self.keys):
            return result.status.value, None
        if result.status == Status.PRUNED or (result.status == Status.UNFINISHED and not result.rows):
            shorter = shorter_trial(job, self.store)
            done = reusable_epochs(shorter, precision_of(job.config)) if shorter else 0
            return "to extend" if done else "to run", Work(job, done=done)
        state = tensors.load(self.store.trial(job.key).checkpoint) or {}
        return result.status.value, Work(job, done=0 if state.get("final") else state.get("finished", 0))

    def _unnamed(self) -> Iterator[Work]:
        """At most: the proposals and reruns that have no name yet."""
        if self.store is None or self.searches is None:
            for condition, arm in searched_in(self.plan):
                yield from self._of_search(condition, arm, trial_budget(self.plan.space))
            return
        for search in self.searches.searches:
            results = {key: self.store.result(key) for key in search.jobs}
            if search.left or not all(stands(results[k], job, self.plan, self.keys) for k, job in search.jobs.items()):
                yield from self._of_search(search.condition, search.arm, search.left)
                continue
            for key, result in results.items():
                search.tell(key, result)
            states = [self._state(job) for job in search.finalists() if job.key not in self.keys]
            yield from (part for _, part in states if part)

    def _of_search(self, condition: Settings, arm: int, proposals: float) -> Iterator[Work]:
        """The corners of its ranges stand for what it will propose."""
        plan, space = self.plan, self.plan.space
        corners = [job for job in plan.samples if (job.role, job.condition, job.arm) == ("search", condition, arm)]
        axes = space.choices[arm].values()
        if not any(map(is_range, axes)):
            proposals = min(proposals, math.prod(len(as_list(axis)) for axis in axes))
        finalists = min(space.search.finalists, proposals or math.inf)
        for job in corners:
            rivals = trial_budget(space) if plan.pruning(job) == "rank" else 0
            if proposals:
                yield Work(job, proposals / len(corners), rivals=min(rivals, max(proposals, 1)))
            for seed in space.seeds:
                yield Work(plan.job("rerun", condition, job.proposal, seed, arm), finalists / len(corners))

    def _searched(self) -> Iterator[str]:
        space = self.plan.space
        for axes in space.choices:
            for key, axis in axes.items():
                if is_range(axis):
                    yield f"Searched: {key} {axis['low']:g} to {axis['high']:g}{', log' if axis['log'] else ''}"
                else:
                    yield f"Searched: {key} {', '.join(map(text, as_list(axis)))}"
        budget = trial_budget(space)
        settings = "settings" if math.isinf(budget) else f"{budget:g} settings"
        limit = f" for at most {space.search.seconds:g} s" if space.search.seconds else ""
        reruns, count = space.search.finalists * len(space.seeds), len(searched_in(self.plan))
        yield f"In each of {count} searches, Optuna proposes {settings}{limit}, and {reruns} reruns follow."


def _cost_lines(cost: Estimate) -> Sequence[str]:
    reason = "they need a pretrained model or a large set's files, or could not be timed"
    if not cost.timed:
        return [f"Time    not estimated, nor is the disk: {reason}"]
    where = f"{cost.slots} at a time on this machine's {cost.device}"
    basis = f"from a few timed steps of {cost.timed} of the {cost.kinds} kinds of trial"
    lines = [f"Time    about {duration(cost.seconds)}, {where}; {basis}", f"Disk    about {size(cost.bytes)} more"]
    if cost.optimizer_bytes > 0.2 * cost.bytes:
        lines[1] += f"; {size(cost.bytes - cost.optimizer_bytes)} with train.extendable=false"
    if cost.left_out:
        lines.append(f"        Both leave out {cost.left_out:.0f} trials: {reason}.")
    return lines


@quiet_optuna()
def print_preview(plan: Plan, folder: Path) -> None:
    console = terminal()
    for line in Preview(plan, folder).lines():
        console.print(line, soft_wrap=True)
