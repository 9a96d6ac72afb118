"""Carrying out a schedule in this process, for trials that would be over before Ray had started."""

import traceback

from noisylab.backends.progress import Progress
from noisylab.isolation import torch_defaults
from noisylab.mistakes import describe
from noisylab.scheduling.attempt import Assignment, Attempt
from noisylab.scheduling.schedule import Schedule
from noisylab.user_code import importable


def run_in_process(schedule: Schedule) -> None:
    """MLflow gets the trials when all have ended."""
    with Progress(schedule) as progress:
        while assignment := schedule.start_next():
            spec = assignment.spec
            try:
                with torch_defaults(spec.config.train.threads or 1), importable(spec.modules):
                    _run(assignment, schedule)
            except Exception as error:  # it fails this trial alone
                schedule.fail(spec.key, describe(error, spec.kinds), traceback.format_exc())
            progress.end(spec.key)


def _run(assignment: Assignment, schedule: Schedule) -> None:
    attempt = Attempt(assignment, schedule.plan.data)
    while schedule.report(assignment.spec.key, attempt.advance()):
        pass
    attempt.close()
