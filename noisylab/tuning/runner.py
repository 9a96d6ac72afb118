"""Running a schedule on Ray Tune."""

import logging
import os
import shutil
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Iterable
from typing import Any
from unittest.mock import patch

from ray import cloudpickle, tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from noisylab.training.config import TrialConfig
from noisylab.training.results import Row, Status
from noisylab.tuning.cluster import Cluster, connect
from noisylab.tuning.plan import Job, Plan
from noisylab.tuning.progress import Progress, terminal
from noisylab.tuning.record import Record
from noisylab.tuning.schedule import Schedule
from noisylab.tuning.store import redact
from noisylab.tuning.tracking import Tracker
from noisylab.tuning.worker import Worker

RESTARTS = 2  # of a trial whose worker dies
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the folder is the record, so Tune's snapshots are never read
    "TUNE_MAX_PENDING_TRIALS_PG": "1",
    "RAY_AIR_NEW_OUTPUT": "0",
}


def run_trials(plan: Plan, record: Record, tracker: Tracker) -> bool:
    """Run what the folder lacks. Returns whether the user interrupted it."""
    schedule, console = Schedule(plan, record), terminal()
    console.print(f"Study   {plan.space.title} in {record.path}" + f", {schedule.done} trials done" * bool(schedule.done))
    console.print(f"MLflow  {redact(tracker.uri)}")
    interrupted = False
    try:
        if schedule.first:
            with connect() as cluster:
                console.print(f"Ray     {cluster}")
                tracker.start()
                with Progress(schedule.total, schedule.done) as progress:
                    interrupted = not Driver(schedule, cluster, tracker, progress).run()
    except KeyboardInterrupt:
        interrupted = True
    finally:
        record.save()
    if not interrupted and not plan.is_search:  # an extended search would want the same warm-up again
        shutil.rmtree(record.shared, ignore_errors=True)
    return interrupted


class Driver(FIFOScheduler):
    """Tune's scheduler: it passes results to the schedule, and records what the schedule decides."""

    def __init__(self, schedule: Schedule, cluster: Cluster, tracker: Tracker, progress: Progress) -> None:
        super().__init__()
        self.schedule, self.cluster, self.tracker, self.progress = schedule, cluster, tracker, progress
        self.jobs, self.exhausted = schedule.jobs(), False
        self.running: dict[str, tuple[Job, list[Row]]] = {}  # by Tune's trial id

    def run(self) -> bool:
        """Returns whether every trial has ended. After Ctrl-C, Tune returns as if nothing had happened."""
        configs = [job.config for job in self.schedule.plan.samples()]
        resources = self.cluster.resources(configs)
        send_user_code_by_value(configs)
        logging.getLogger("ray").setLevel(logging.CRITICAL)
        with (
            tempfile.TemporaryDirectory(prefix="noisylab-", ignore_cleanup_errors=True) as scratch,
            patch.dict(os.environ, TUNE_ENVIRONMENT),
            warnings.catch_warnings(action="ignore"),
        ):
            tune.run(
                Worker,
                search_alg=Feed(self),
                scheduler=self,
                num_samples=-1,
                resources_per_trial=resources,
                reuse_actors=True,
                max_failures=RESTARTS,
                raise_on_failed_trial=False,
                storage_path=scratch,
                trial_dirname_creator=lambda trial: trial.trial_id,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            )
        return self.exhausted and not self.running

    def next_config(self, trial_id: str) -> dict[str, Any] | str | None:
        try:
            job = next(self.jobs)
        except StopIteration:
            self.exhausted = True
            return Searcher.FINISHED
        if job is None:
            return None
        self.running[trial_id] = job, []
        return {"order": cloudpickle.dumps(self.schedule.order(job, self.cluster.environment))}

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        job, rows = self.running[trial.trial_id]
        if not result["rows"]:
            return self.CONTINUE
        rows[result["rows"][0]["epoch"] - 1 :] = result["rows"]  # a restarted worker sends them all again
        self.progress.advance(job.entry, rows[-1])
        self.tracker.notify(job.entry.key, running=True)
        if reason := self.schedule.judge(job, rows):
            folder = self.schedule.record.trial(job.entry.key)
            folder.write_rows(rows)
            folder.set_status(job.entry.key, Status.PRUNED, reason)
            return self.STOP
        return self.CONTINUE

    def end(self, trial_id: str, error: bool) -> None:
        job, _ = self.running.pop(trial_id)
        folder = self.schedule.record.trial(job.entry.key)
        if error and not folder.status()[0].is_result:
            reason = f"its worker died or could not write to the folder, {RESTARTS + 1} times"
            folder.set_status(job.entry.key, Status.ERROR, reason)
        result = folder.read()
        self.schedule.ended(job, result)
        self.progress.end(job.entry, result)
        self.tracker.notify(job.entry.key, running=False)


class Feed(Searcher):
    """Tune's searcher. It has no state of its own to save: a resume starts from the folder."""

    def __init__(self, driver: Driver) -> None:
        super().__init__()
        self.driver = driver

    def suggest(self, trial_id: str) -> Any:
        return self.driver.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self.driver.end(trial_id, error)

    def save(self, checkpoint_path: str) -> None:
        pass


def send_user_code_by_value(configs: Iterable[TrialConfig]) -> None:
    """A user's own method then reaches workers that cannot import its file."""
    installed = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"), sysconfig.get_path("stdlib"))
    kinds = {kind for config in configs for part in config.components().values() for kind in part.kind.__mro__}
    for module in {sys.modules[kind.__module__] for kind in kinds}:
        file = getattr(module, "__file__", None)
        if file and not module.__name__.startswith("noisylab.") and not file.startswith(installed):
            cloudpickle.register_pickle_by_value(module)
