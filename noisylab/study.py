"""The public face of studies. Heavy imports wait until they are needed, so that `--help` is quick."""

import errno
import importlib.util
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisylab.backends import quiet_backends
from noisylab.errors import InputError
from noisylab.files import locate, replace_own_files
from noisylab.isolation import isolated, process_restored
from noisylab.running import Outcome, folder_of, run_plan
from noisylab.spaces.reading import load_space, shipped
from noisylab.spaces.space import Figure, Space
from noisylab.storage.lease import sole_driver
from noisylab.storage.study_store import StudyStore

if TYPE_CHECKING:
    import pandas as pd

    from noisylab.spaces.plan import Plan

__all__ = ["Figure", "Outcome", "Study", "report", "sync", "table"]


@dataclass(frozen=True)
class Study:
    source: str | Path | Mapping[str, Any]  # a shipped space's name, a YAML file, or the same as a dict
    figures: Sequence[Figure] = ()

    @classmethod
    def find(cls, space: Path) -> "Study":
        """The study over this file or, if there is none, the built-in study of that name."""
        name = f"studies.{space}"
        built_in = not space.exists() and str(space).isidentifier() and importlib.util.find_spec(name)
        return importlib.import_module(name).STUDY if built_in else cls(space)

    def space(self, preset: str = "demo") -> Space:
        source = self.source
        if isinstance(source, str):
            source = shipped(source) if source.isidentifier() else Path(source)
        space = load_space(source, preset)
        return space.model_copy(update={"figures": [*self.figures, *space.figures]})

    def plan(self, preset: str = "demo", settings: Mapping[str, Any] = {}, plugins: Sequence[Path] = ()) -> "Plan":
        """The study's trials, validated. In `settings`, a list replaces that axis."""
        space = self.space(preset)
        with isolated():
            from noisylab.spaces.plan import Plan

            return Plan(space, settings, plugins)

    def run(
        self,
        preset: str = "demo",
        settings: Mapping[str, Any] = {},
        out: str | Path | None = None,
        plugins: Sequence[Path] = (),
    ) -> Outcome:
        """Run whatever the folder `out` lacks, log it to MLflow, and write the report."""
        plan = self.plan(preset, settings, plugins)
        with isolated():
            return run_plan(plan, out)

    def dry_run(
        self,
        preset: str = "demo",
        settings: Mapping[str, Any] = {},
        out: str | Path | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        """Print the trials, their cost and what is already done. Nothing is written or downloaded."""
        plan = self.plan(preset, settings, plugins)
        with isolated():
            from noisylab.scheduling.preview import print_preview

            print_preview(plan, folder_of(plan.space, out))


@process_restored()
def report(folder: str | Path) -> Path:
    """Rebuild a study's tables, figures and report. Returns the report's path."""
    store = StudyStore.read(locate(folder))
    from noisylab.reports import write_report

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

    with ExitStack() as stack:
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
