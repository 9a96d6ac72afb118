"""A worker's side of the schedule: it trains, and reports back at every rung."""

import platform
import time
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

from noisylab.config.spec import TrialSpec
from noisylab.data import DataStore
from noisylab.scheduling.collapse import collapse
from noisylab.storage.code_copies import CodeRecord
from noisylab.storage.results import Result, Row, Status
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.trial import Trial

REPORT_SECONDS = 1.0  # quick epochs report together, because each report costs the driver milliseconds


@dataclass(frozen=True)
class Assignment:
    """A trial, where it runs, and when it must ask whether to go on."""

    spec: TrialSpec
    folder: TrialFolder
    shared: Path
    stops_on_collapse: bool
    rungs: list[int]  # in epochs after the warm-up
    code: CodeRecord | None
    shorter: TrialFolder | None  # the same trial with fewer epochs, if it has completed


class Attempt:
    """It goes on from the checkpoint of any earlier one."""

    def __init__(self, assignment: Assignment, store: DataStore) -> None:
        if not (assignment.shared.parent / "study.json").exists():
            raise FileNotFoundError(f"the node {platform.node()} cannot see {assignment.shared.parent}")
        self.assignment = assignment
        self.trial = Trial(assignment.spec, store, assignment.folder, assignment.shared, assignment.shorter)
        self.trial.record_provenance(assignment.code)
        self.epochs: Generator[Row] = self.trial.epochs()
        self.reported = 0

    def advance(self) -> Result:
        """Train for a while. Returns the status, with the rows that were not reported yet."""
        trial, deadline = self.trial, time.monotonic() + REPORT_SECONDS
        options = trial.config.train
        slow_start = trial.config.model.options.slow_start * options.batch_size / len(trial.trainer.examples)
        for _ in self.epochs:
            if trial.trainer.epoch == options.epochs:
                continue
            if self.assignment.stops_on_collapse and (verdict := collapse(trial.rows, options.epochs, slow_start)):
                trial.finish(Result.pruned(trial.rows, verdict))
                break
            if trial.trainer.epoch in self.assignment.rungs or time.monotonic() > deadline:
                break
        rows, self.reported = trial.rows[self.reported :], len(trial.rows)
        return replace(trial.result or Result(Status.UNFINISHED, "", []), rows=rows)

    def close(self) -> None:
        """Between two calls of `advance`: the schedule has pruned the trial, or it is to go on later."""
        self.epochs.close()  # and with it the lock on a shared warm-up
        if self.trial.result is None:
            stored = self.trial.folder.read()
            if stored.status == Status.PRUNED:
                self.trial.finish(stored)
            else:
                self.trial.save()
