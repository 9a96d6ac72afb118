"""Carrying out a schedule on Ray Tune."""

import logging
import math
import os
import time
import warnings
from typing import Any
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from noisylab.backends.cluster import Cluster, TrialResources, connect
from noisylab.backends.parcel import Parcel
from noisylab.backends.preflight import preflight
from noisylab.backends.progress import Progress
from noisylab.backends.tracking import Tracker
from noisylab.backends.worker import Fault, Worker
from noisylab.console import terminal
from noisylab.errors import InputError
from noisylab.isolation import log_level, signal_handlers_restored
from noisylab.scheduling.schedule import Schedule

RESTARTS = 2  # of a trial whose worker dies
RECOUNT_SECONDS = 2  # nodes come and go
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the folder is the record, so Tune's snapshots are never read
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # `next_config` decides how many wait
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_on_ray(schedule: Schedule, tracker: Tracker) -> None:
    console = terminal()
    with connect() as cluster:
        console.print(f"Ray     {cluster}")
        data = ray.put(schedule.plan.data)
        specs = [job.spec for job in schedule.plan.samples]
        resources = preflight(cluster, schedule.store, specs, data, tracker, console.print)
        while True:
            with tracker.mirroring(), Progress(schedule) as progress:
                scheduler = AshaScheduler(schedule, cluster, resources, tracker, progress)
                scheduler.run(data)
            if schedule.finished:
                return
            # An actor's share of its card is fixed, so start new ones.
            resources = resources.roomier()
            console.print(f"A GPU ran out of memory. Trials per GPU from now on: {resources.per_gpu}.")


class AshaScheduler(FIFOScheduler):
    """Tune's scheduler. It passes each result to the schedule's ASHA, and stops the trials that have ended."""

    def __init__(
        self, schedule: Schedule, cluster: Cluster, resources: TrialResources, tracker: Tracker, progress: Progress
    ) -> None:
        super().__init__()
        self.schedule, self.cluster, self.resources = schedule, cluster, resources
        self.tracker, self.progress = tracker, progress
        self._counted_at = -math.inf
        self.crowded = False  # a trial ran out of memory on a card that it shared
        self.keys: dict[str, str] = {}  # of the running trials, by Tune's id
        self.trials: dict[str, Any] = {}  # Tune's own

    def run(self, data: Any) -> None:
        with (
            patch.dict(os.environ, TUNE_ENVIRONMENT),
            warnings.catch_warnings(action="ignore"),
            log_level("ray", logging.CRITICAL),
            signal_handlers_restored(),
        ):
            try:
                tune.run(
                    Worker,
                    config={"data": data, "environment": self.cluster.environment | self.resources.environment},
                    search_alg=TuneSearcher(self),
                    scheduler=self,
                    num_samples=-1,
                    resources_per_trial=self.resources.for_ray,
                    reuse_actors=True,
                    max_failures=RESTARTS,
                    raise_on_failed_trial=False,
                    storage_path=str(self.cluster.scratch / "tune"),
                    trial_dirname_creator=lambda trial: trial.trial_id,
                    checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    verbose=0,
                )
            except tune.TuneError as error:  # how Tune passes on an exception from the methods below
                cause = error.__context__
                raise (cause if isinstance(cause, OSError | InputError) else error) from None
        if self.keys or not (self.schedule.finished or self.crowded):  # after Ctrl-C, Tune returns as usual
            raise KeyboardInterrupt

    def next_config(self, trial_id: str) -> dict[str, Any] | str | None:
        if len(self.keys) >= self._room():
            return None
        if not self.crowded and (assignment := self.schedule.start_next()):
            self.keys[trial_id] = assignment.spec.key
            return {"assignment": Parcel.of(assignment, [assignment.spec])}
        return Searcher.FINISHED if self.crowded or self.schedule.finished else None

    def _room(self) -> int:
        """How many trials may run or wait. Those that wait keep the actors busy, and make an autoscaler add nodes."""
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self.schedule.slots, self._counted_at = max(1, self.cluster.slots(self.resources)), time.monotonic()
        may_double = self.cluster.remote and self.schedule.waiting  # a search would propose more of them blindly
        return self.schedule.slots + (self.schedule.slots if may_double and not self.cluster.autoscales else 1)

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        key, news = self.keys[trial.trial_id], result["news"]
        self.progress.say_once(result.get("notice", ""))
        self.crowded |= isinstance(news, Fault) and news.out_of_gpu_memory and self.resources.per_gpu > 1
        if self.crowded:
            self.schedule.put_back(self.keys.pop(trial.trial_id))
            return self.STOP
        if isinstance(news, Fault):
            self.schedule.fail(key, news.reason, news.traceback)
        elif self.schedule.report(key, news):
            if news.rows:
                self.progress.advance(key, news.rows[-1])
                self.tracker.notify(key, running=True)
            return self.CONTINUE
        self._end(trial.trial_id)
        return self.STOP

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        self.trials[trial.trial_id] = trial

    def give_up(self, trial_id: str) -> None:
        """Tune has restarted the trial as often as it may."""
        if trial_id in self.keys:
            last_words = self.trials[trial_id].get_error() or "Its process ended. It may have run out of memory."
            self.schedule.fail(self.keys[trial_id], f"its worker died {RESTARTS + 1} times", str(last_words))
            self._end(trial_id)

    def _end(self, trial_id: str) -> None:
        key = self.keys.pop(trial_id)
        self.progress.end(key)
        self.tracker.notify(key, running=False)


class TuneSearcher(Searcher):
    """Tune's searcher. It has no state of its own to save: a resume starts from the folder."""

    def __init__(self, scheduler: AshaScheduler) -> None:
        super().__init__()
        self.scheduler = scheduler

    def suggest(self, trial_id: str) -> Any:
        return self.scheduler.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if error:
            self.scheduler.give_up(trial_id)

    def save(self, checkpoint_path: str) -> None:
        pass
