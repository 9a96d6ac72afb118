"""What a study runs next and what it stops, decided from the folder. It alone writes its trials' statuses."""

import math
import time
from collections import deque
from collections.abc import Container, Sequence
from dataclasses import replace

from noisylab.config.spec import key_with_epochs
from noisylab.files import remove_tree, write_text
from noisylab.scheduling.asha import RULES, Asha, Bracket, default_ranking
from noisylab.scheduling.attempt import Assignment
from noisylab.scheduling.search import Searches
from noisylab.scheduling.warmups import SharedWarmups
from noisylab.spaces.plan import Job, Plan
from noisylab.spaces.published import published_figure
from noisylab.storage.code_copies import CodeRecord, keep_code
from noisylab.storage.heartbeat import Heartbeat
from noisylab.storage.results import Result, Row, Rule, Status
from noisylab.storage.study_store import Entry, StudyStore
from noisylab.storage.trial_folder import TrialFolder


class Schedule:
    def __init__(self, plan: Plan, store: StudyStore, deadline: float = math.inf) -> None:
        """After the deadline, which is a monotonic time, only the reruns of what has been found still start."""
        self.plan, self.store, self.deadline = plan, store, deadline
        self.asha = Asha(plan.space.objective, default_ranking(plan.space.objective))
        self.searches, self.warmups = Searches(plan, store), SharedWarmups(store.shared)
        self.waiting: deque[Job] = deque()
        self.running: dict[str, tuple[Job, list[Row]]] = {}  # by key, with the rows so far
        self.results: dict[str, Result] = {}  # of the trials that need no more work
        self.slots = 1  # how many trials run at once, as the back end finds it
        self._codes: dict[str, CodeRecord | None] = {}
        store.save()  # marks the folder as ours, before the user's code is copied there
        store.entries = {}
        self._admit([*self.searches.known(), *plan.jobs])
        self._refill()

    @property
    def finished(self) -> bool:
        return not self.waiting and not self.running and self.searches.finished

    @property
    def total(self) -> int | None:
        """How many trials there will be, if that is known."""
        to_come = self.searches.to_come()
        return None if to_come is None else len(self.store.entries) + to_come

    def start_next(self) -> Assignment | None:
        """None if there is nothing to start until a running trial has ended, or at all."""
        self._refill()
        if not self.waiting:
            return None
        job = self.waiting.popleft()
        folder, pruning = self.store.trial(job.key), self.plan.pruning(job)
        folder.begin(job.key, job.config.flat())
        self.running[job.key] = job, []
        rungs = self.asha.rungs(self._bracket(job)) if job.config.data.val_fraction else []
        spec = job.spec if self.warmups.is_shared(job) else replace(job.spec, warmup_key=None)
        stops, code = Rule.COLLAPSE in RULES[pruning], self.store.entries[job.key].code
        return Assignment(spec, folder, self.store.shared, stops, rungs, code, shorter_trial(job, self.store))

    def heartbeat(self) -> Heartbeat:
        """Safe to call from another thread."""
        running, (to_come, seconds) = list(self.running)[: self.slots], self._outlook
        return Heartbeat(running=running, slots=self.slots, to_come=to_come, search_seconds=seconds)

    def report(self, key: str, news: Result) -> bool:
        """Take in a running trial's newest rows, and its status. Returns whether it goes on."""
        job, rows = self.running[key]
        if news.rows:
            rows[news.rows[0]["epoch"] - 1 :] = news.rows  # a restarted worker sends them all again
        result = replace(news, rows=rows)
        if news.status == Status.UNFINISHED:
            if not (verdict := self.asha.judge(key, self._bracket(job), rows)):
                return True
            self.store.trial(key).write_rows(rows)
            result = Result.pruned(rows, verdict)
        self.store.trial(key).write_status(key, result)
        del self.running[key]
        self._end(job, result)
        return False

    def fail(self, key: str, reason: str, traceback: str) -> None:
        write_text(self.store.trial(key).path / "error.txt", traceback)
        self.report(key, Result(Status.ERROR, reason, []))

    def put_back(self, key: str) -> None:
        """For a trial that must go on elsewhere."""
        self.waiting.appendleft(self.running.pop(key)[0])

    def close(self) -> None:
        self.store.stored.has_unlisted = not self.searches.finished
        self.store.save()
        if self.finished:
            remove_tree(self.store.shared)

    def _code_of(self, job: Job) -> CodeRecord | None:
        if job.spec.code not in self._codes:
            self._codes[job.spec.code] = keep_code(self.store.path, job.spec)
        return self._codes[job.spec.code]

    def _bracket(self, job: Job) -> Bracket:
        return Bracket((repr(job.condition), job.arm), job.config.train.epochs, self.plan.pruning(job))

    def _refill(self) -> None:
        if self.results and time.monotonic() > self.deadline:
            self._give_up_the_rest()
        while not self.waiting and (jobs := self.searches.next_jobs()):
            self._admit(jobs)
        self._outlook = self.searches.to_come(), self.searches.seconds_left()

    def _give_up_the_rest(self) -> None:
        self.searches.turns.clear()
        for job in self.plan.jobs:
            if job in self.waiting and not self.store.trial(job.key).path.exists():
                self.waiting.remove(job)
                del self.store.entries[job.key]

    def _admit(self, jobs: Sequence[Job]) -> None:
        """Enter trials in the study, and queue those that have work left."""
        new = {}
        for job in jobs:
            if job.key in self.results:  # another arm has found the same setting
                self.searches.tell(job.key, self.results[job.key])
            elif job.key not in self.store.entries:
                self.store.entries[job.key], new[job.key] = entry_of(job, self._code_of(job)), job
                self.store.stored.lengths.add(job.config.train.epochs)
        self.store.stored.has_unlisted = not self.searches.finished
        self.store.save()  # before they start, so that a resume knows of them
        stored = {key: self.store.result(key) for key in new}
        # Results that stand come first, so that the others meet all their rivals at the rungs.
        for key in sorted(new, key=lambda key: not stands(stored[key], new[key], self.plan, self.store.entries)):
            self._take_up(new[key], stored[key])

    def _take_up(self, job: Job, result: Result) -> None:
        folder = self.store.trial(job.key)
        if stands(result, job, self.plan, self.store.entries):
            self._end(job, result)
            return
        verdict = self.asha.judge(job.key, self._bracket(job), result.rows)
        if result.status == Status.PRUNED and verdict:  # today's rule would not have let it get further
            folder.write_status(job.key, result := Result.pruned(result.rows, verdict))
            self._end(job, result)
            return
        if result.status != Status.UNFINISHED:
            folder.write_status(job.key, Result(Status.UNFINISHED, "", []))
        self.waiting.append(job)
        self.warmups.expect(job, by_later_proposals=self.searches.shares_warmups(job))

    def _end(self, job: Job, result: Result) -> None:
        self.results[job.key] = result
        self.asha.judge(job.key, self._bracket(job), result.rows)  # its rungs count for those who come later
        self.searches.tell(job.key, result)
        self.warmups.release(job, proposals_go_on=self.searches.proposing)


def stands(result: Result, job: Job, plan: Plan, keys: Container[str]) -> bool:
    """Whether a stored result needs no more work in a study of these keys. A verdict holds only under its rule."""
    if (verdict := result.verdict) is None:
        return result.status.is_result
    # Finalists join the study last, so a rerun's rival may be yet to come.
    has_rival = verdict.rival is None or verdict.rival in keys or job.role == "rerun"
    return verdict.rule in RULES[plan.pruning(job)] and verdict.objective in (None, plan.space.objective) and has_rival


def shorter_trial(job: Job, store: StudyStore) -> TrialFolder | None:
    """The longest completed trial that differs from this one in having fewer epochs alone."""
    for epochs in sorted(store.stored.lengths, reverse=True):
        if epochs < job.config.train.epochs:
            folder = store.trial(key_with_epochs(job.spec, epochs, job.data))
            if folder.checkpoint.exists() and folder.read().status == Status.COMPLETED:
                return folder
    return None


def entry_of(job: Job, code: CodeRecord | None = None) -> Entry:
    return Entry(
        key=job.key,
        role=job.role,
        condition=job.condition,
        choice=job.choice,
        seed=job.config.seed,
        settings=job.settings,
        config=job.config.flat(),
        proposal=job.proposal,
        published=published_figure(job.config),
        arm=job.arm,
        data=job.data.load(job.config.data.ref).digest[:16],
        code=code,
    )
