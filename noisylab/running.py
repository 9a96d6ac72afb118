"""A plan's run from end to end: trials, MLflow and the report. Heavy imports wait, so that `--help` is quick."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from noisylab.backends import quiet_backends
from noisylab.backends.private_home import has_cluster
from noisylab.files import locate
from noisylab.spaces.space import Space
from noisylab.storage.heartbeat import beating
from noisylab.storage.study_store import StudyStore

if TYPE_CHECKING:
    import pandas as pd

    from noisylab.backends.tracking import Tracker
    from noisylab.spaces.plan import Plan


@dataclass(frozen=True)
class Outcome:
    folder: Path
    trials: "pd.DataFrame"  # as in trials.csv
    summary: "pd.DataFrame"  # as in summary.csv
    interrupted: bool

    @property
    def complete(self) -> bool:
        """Whether all the work is done. Pruned and diverged trials are results."""
        return not self.interrupted and not self.trials.status.isin(["error", "unfinished"]).any()


@quiet_backends()
def run_plan(
    plan: Plan,
    out: str | Path | None,
    quiet: bool = False,
    track: bool = True,
    on_ray: bool = True,
    deadline: float = math.inf,
) -> Outcome:
    prepare_data(plan)
    from noisylab.backends.tracking import Tracker
    from noisylab.console import working
    from noisylab.reports import terminal, write_report

    with StudyStore.open(folder_of(plan.space, out), plan.space) as store:
        tracker = Tracker(store, track)
        interrupted = _run_trials(plan, store, tracker, on_ray, deadline)
        with working("writing the report"):
            tracker.check()
            store.save()  # with the link to the runs
            report = write_report(store)
            tracker.finish(report.standings, report.files)
        if not quiet:
            terminal.print_outcome(report, tracker)
    return Outcome(store.path, report.trials, report.summary, interrupted)


@quiet_backends()
def prepare_data(plan: Plan) -> None:
    """Before anything is written, so that bad input leaves nothing behind."""
    specs = plan.fetch_data()
    if has_cluster() and any(spec.config.data.features for spec in specs):
        from noisylab.backends.remote_features import encode_on_workers

        plan.data.encode = encode_on_workers
    plan.compute_features()


def _run_trials(plan: Plan, store: StudyStore, tracker: Tracker, on_ray: bool, deadline: float) -> bool:
    """Run what the folder lacks. Returns whether that was interrupted."""
    from noisylab.backends.in_process import run_in_process
    from noisylab.backends.mlflow_store import redact
    from noisylab.console import terminal
    from noisylab.scheduling.history import quiet_optuna
    from noisylab.scheduling.schedule import Schedule

    with quiet_optuna():
        schedule = Schedule(plan, store, deadline)
        try:
            done = f", {len(schedule.results)} trials done" if schedule.results else ""
            terminal().print(f"Study   {plan.space.experiment or plan.space.title} in {store.path}{done}")
            terminal().print(f"MLflow  {redact(tracker.uri) or 'not used'}")
            with beating(store.path, schedule.heartbeat):
                if not on_ray:
                    run_in_process(schedule)
                elif not schedule.finished:
                    from noisylab.backends.tune import run_on_ray

                    run_on_ray(schedule, tracker)
        except KeyboardInterrupt:
            return True
        finally:
            schedule.close()
    return False


def folder_of(space: Space, out: str | Path | None) -> Path:
    return locate(out) if out else locate(os.environ.get("NOISYLAB_RESULTS", "results")) / space.title
