"""The public calls on a study's folder. Heavy imports wait until they are needed."""

import errno
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisylab.backends import quiet_backends
from noisylab.console import working
from noisylab.errors import InputError
from noisylab.files import locate, replace_own_files
from noisylab.isolation import process_restored
from noisylab.scheduling.status import StudyStatus, status_of
from noisylab.storage import tidying
from noisylab.storage.lease import sole_driver
from noisylab.storage.study_store import StudyStore

if TYPE_CHECKING:
    import pandas as pd

    from noisylab.reports.frames import StudyFrames


def status(folder: str | Path) -> StudyStatus:
    """How a study stands, whether it is running or not."""
    return status_of(StudyStore.read(locate(folder)))


@process_restored()
def load_study(folder: str | Path) -> "StudyFrames":
    """Its `trials`, `summary`, `curves` and `classes` as data frames. It needs none of the study's plugins."""
    store = StudyStore.read(locate(folder))
    from noisylab.reports.frames import StudyFrames
    from noisylab.reports.study_results import StudyResults

    return StudyFrames(StudyResults(store))


@process_restored()
def report(folder: str | Path) -> Path:
    """Rebuild a study's tables, figures and report. Returns the report's path."""
    store = StudyStore.read(locate(folder))
    from noisylab.reports import write_report

    with working("writing the report"):
        write_report(store)
    return store.path / "report.html"


@process_restored()
def table(folders: Sequence[str | Path], out: str | Path) -> "pd.DataFrame":
    """Write the table of a paper over these studies, as table.csv, table.md and table.tex in the folder `out`."""
    stores = [StudyStore.read(locate(folder)) for folder in ([folders] if isinstance(folders, str | Path) else folders)]
    from noisylab.reports.paper_table import PaperTable
    from noisylab.reports.study_results import StudyResults

    if not (studies := [StudyResults(store) for store in stores]):
        raise InputError("A table needs a study's folder.")
    for study in studies:
        if not study.groups:
            raise InputError(f"The search in {study.store.path} has not come to its reruns yet, so it has no results.")
    paper = PaperTable(studies)
    replace_own_files(locate(out), paper.files())
    return paper.whole


@quiet_backends()
def sync(folder: str | Path) -> int:
    """Send to MLflow whatever it lacks of a study. Returns the number of runs that the study has there."""
    store = StudyStore.read(locate(folder))
    from noisylab.backends.tracking import Tracker
    from noisylab.reports import make_report

    with working("updating MLflow"), ExitStack() as stack:
        try:
            stack.enter_context(sole_driver(store.path))  # a driver sends its runs itself
        except OSError as error:  # we need not write there, and nobody else can be running it as us
            if not isinstance(error, PermissionError) and error.errno != errno.EROFS:
                raise
        tracker = Tracker(store)
        tracker.check()
        made = make_report(store)
        tracker.finish(made.standings, made.files)
    if tracker.failure:
        raise ConnectionError(tracker.failure)
    return len(tracker.runs)


@quiet_backends()
def drop(
    folder: str | Path,
    keys: Sequence[str] = (),
    where: Mapping[str, Any] = {},
    outside: bool = False,
    dry_run: bool = False,
) -> list[str]:
    """Delete the trials that meet all that is asked, here and in MLflow. Returns their keys."""
    keys = [keys] if isinstance(keys, str) else keys
    if dry_run:
        return tidying.chosen_trials(StudyStore.read(locate(folder)), keys, where, outside)
    with StudyStore.held(locate(folder)) as store, working("dropping trials"):
        if dropped := tidying.chosen_trials(store, keys, where, outside):
            from noisylab.backends.tracking import Tracker
            from noisylab.reports import write_report

            tracker = Tracker(store, enabled=bool(store.stored.mlflow))
            tracker.forget(dropped)
            if tracker.failure:  # its runs would go on to stand for the trials that replace these
                raise ConnectionError(f"{tracker.failure} Nothing was dropped.")
            tidying.drop_trials(store, dropped)
            made = write_report(store)
            tracker.finish(made.standings, made.files)
    return dropped


@process_restored()
def free(folder: str | Path, winners: bool = False) -> int:
    """Delete the checkpoints of trials that have ended, the winners' only if asked. Returns the bytes freed."""
    with StudyStore.held(locate(folder)) as store:
        from noisylab.reports.study_results import StudyResults

        picked = {entry.key for group in StudyResults(store).picks for entry, _ in group.trials}
        return tidying.free_checkpoints(store, kept=set() if winners else picked)
