"""Mirroring the folder to MLflow, from a thread of its own: a slow or dead store never holds up a trial."""

import logging
import math
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisylab.backends.mlflow_store import create_if_missing, redact, tracking_uri
from noisylab.files import is_local, write_bytes
from noisylab.isolation import log_level
from noisylab.options import INCIDENTAL
from noisylab.spaces.labels import label
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import Entry, StudyStore

RUN_STATES = {
    Status.COMPLETED: "FINISHED",
    Status.PRUNED: "KILLED",
    Status.DIVERGED: "FAILED",
    Status.ERROR: "FAILED",
    Status.UNFINISHED: "KILLED",
}
FLUSH_SECONDS = 5.0
BATCH = 800  # MLflow takes 1000 items in a call, parameters and tags included


@dataclass
class Run:
    id: str
    epoch: int = 0  # the last one that MLflow has
    status: str = ""  # as tagged; empty while the run is open
    reason: str = ""


class Tracker:
    def __init__(self, store: StudyStore, enabled: bool = True) -> None:
        self.store, self.uri = store, tracking_uri() if enabled else ""
        self.experiment = ""
        self.runs: dict[str, Run] = {}
        self.failure = ""  # why MLflow is behind the folder, if it is
        self._client: Any = None
        self._changed: dict[str, bool] = {}  # key -> whether the trial is still running

    def check(self) -> None:
        """Make a real call. A server can answer /health and still refuse this host."""
        self._flush()

    @contextmanager
    def mirroring(self) -> Iterator[None]:
        """Send what changes, in the background."""
        stop = threading.Event()
        thread = threading.Thread(target=self._mirror, args=[stop], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def notify(self, key: str, running: bool) -> None:
        self._changed[key] = running

    def finish(self, attach: Mapping[str, bytes]) -> None:
        """Bring every run up to date, close those left open, and attach the report's files."""
        self._changed = dict.fromkeys(self.store.entries, False)
        self._flush(attach)

    def _mirror(self, stop: threading.Event) -> None:
        self._flush()
        while not stop.wait(FLUSH_SECONDS):
            self._flush()

    def _flush(self, attach: Mapping[str, bytes] = {}) -> None:
        if not self.uri:
            return
        try:
            import mlflow  # noqa: F401  (the import sets the level that we change)

            with log_level("mlflow", logging.ERROR):
                if self._client is None:
                    self._connect()
                for key in list(self._changed):
                    self._send(self.store.entries[key], self._changed.pop(key))
                if attach and self.runs:
                    self._attach(attach)
            self.failure = ""
        except Exception as error:  # whatever it is, the folder has the results
            self._client = None  # a call may have half worked, so ask again what MLflow has
            self.failure = redact(f"MLflow at {self.uri} is behind the folder: {str(error).splitlines()[0][:200]}")

    def _connect(self) -> None:
        from mlflow import MlflowClient

        create_if_missing(self.uri)
        client = MlflowClient(self.uri)
        self.experiment, self.runs, page = self._find_experiment(client), {}, None
        while page is None or page.token:
            page = client.search_runs([self.experiment], order_by=["start_time"], page_token=page and page.token)
            for run in page:
                if key := run.data.tags.get("noisylab.key"):
                    status = run.data.tags.get("noisylab.status", "") if run.info.status != "RUNNING" else ""
                    reason = run.data.tags.get("noisylab.reason", "")
                    self.runs[key] = Run(run.info.run_id, int(run.data.metrics.get("epoch", 0)), status, reason)
        self._client = client

    def _find_experiment(self, client: Any) -> str:
        """One experiment per folder. A name that another folder has, or once had, gets a number."""
        place = _place_of(self.store.path)
        found = client.search_experiments(filter_string=f"tags.`noisylab.study` = '{self.store.stored.id}'")
        # A copy of a folder has its id too, but the original is still there.
        for experiment in sorted(found, key=lambda experiment: experiment.tags.get("noisylab.folder") != place):
            if (theirs := experiment.tags.get("noisylab.folder")) == place:
                return experiment.experiment_id
            if theirs is None or _has_moved(theirs):
                client.set_experiment_tag(experiment.experiment_id, "noisylab.folder", place)
                return experiment.experiment_id
        name, number = self.store.space.title, 1
        while client.get_experiment_by_name(name):
            number += 1
            name = f"{self.store.space.title} ({number})"
        tags = {"noisylab.study": self.store.stored.id, "noisylab.folder": place}
        return client.create_experiment(name, tags=tags | {"mlflow.experimentKind": "custom_model_development"})

    def _send(self, entry: Entry, running: bool) -> None:
        from mlflow.entities import Metric, Param, RunTag

        folder, run = self.store.trial(entry.key), self.runs.get(entry.key)
        result = self.store.result(entry.key)
        if run and result.status.is_result and (run.status, run.reason) == (result.status, result.reason[:2000]):
            return
        if not folder.path.exists():
            return  # the trial has not begun
        now = int(time.time() * 1000)
        running = running and result.status == Status.UNFINISHED
        if run is None:
            tags = {
                "noisylab.key": entry.key,
                "noisylab.status": Status.UNFINISHED.value,
                "noisylab.role": entry.role,
                "noisylab.condition": label(entry.condition),
            }
            began = now - int(1000 * sum(row["seconds"] for row in result.rows))
            created = self._client.create_run(self.experiment, began, tags, entry.name)
            run = self.runs[entry.key] = Run(created.info.run_id)
        params = [] if run.epoch else [Param(k, str(v)) for k, v in _parameters(entry).items()]
        batches = [[Metric(name, value, now, 0) for name, value in _single_values(entry, result, run, running).items()]]
        for row in result.rows[run.epoch :]:  # whole epochs per call, since `epoch` says how far MLflow has got
            if len(batches[-1]) + len(row) > BATCH:
                batches.append([])
            batches[-1] += [Metric(name, value, now, row["epoch"]) for name, value in row.items() if _plotted(name)]
        outcome = [RunTag("noisylab.status", result.status.value), RunTag("noisylab.reason", result.reason[:2000])]
        for batch in batches:
            self._client.log_batch(run.id, batch, params, outcome if batch is batches[-1] else [])
            params = []
        if not running or run.status:
            state = "RUNNING" if running else RUN_STATES[result.status]
            self._client.set_terminated(run.id, state)
        run.epoch, run.status = max(run.epoch, len(result.rows)), "" if running else result.status.value
        run.reason = result.reason[:2000]

    def _attach(self, files: Mapping[str, bytes]) -> None:
        """MLflow keeps files only on runs, and runs are trials. The first run holds them for the study."""
        for run in self.runs.values():
            if not run.status:  # left open by a killed driver, and no longer in the space
                self._client.set_terminated(run.id, RUN_STATES[Status.UNFINISHED])
        holder = next(iter(self.runs.values())).id
        with tempfile.TemporaryDirectory() as local:
            for name, content in files.items():
                write_bytes(Path(local, name), content)
            self._client.log_artifacts(holder, local)
        link = f"[Report and tables](#/experiments/{self.experiment}/runs/{holder}/artifacts)"
        self._client.set_experiment_tag(self.experiment, "mlflow.note.content", link)


def _place_of(folder: Path) -> str:
    return redact(str(folder.resolve() if is_local(folder) else folder))


def _has_moved(place: str) -> bool:
    """Its parent must be there, or the folder may just lie on another machine."""
    return "://" not in place and Path(place).parent.is_dir() and not Path(place, "study.json").exists()


def _parameters(entry: Entry) -> dict[str, Any]:
    """MLflow's parameters cannot change, and these may between two attempts at a trial."""
    return {k: v for k, v in entry.config.items() if k not in (*INCIDENTAL, "transition.path", "recipe")}


def _single_values(entry: Entry, result: Result, run: Run, running: bool) -> dict[str, float]:
    """Swept numbers, because parameters are text and do not sort or plot; at the end, the summary."""
    values = {} if run.epoch else entry.condition | entry.choice | {"seed": entry.seed}
    # MLflow's comparison plots have no logarithmic axis.
    values |= {
        f"log10.{k}": math.log10(v) for k, v in values.items() if k in entry.choice and type(v) is float and v > 0
    }
    if not running and result.status.is_result:
        values |= {name: value for name, value in result.summary().items() if name.startswith("test_acc_")}
    return {name: float(value) for name, value in values.items() if isinstance(value, int | float)}


def _plotted(name: str) -> bool:
    return name not in ("phase", "warmup", "precision") and not name.endswith(("_chance", "acc_error", "score_error"))
