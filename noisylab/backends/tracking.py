"""Mirroring the folder to MLflow, from a thread of its own: a slow or dead store never holds up a trial."""

import itertools
import logging
import math
import re
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noisylab.backends.mlflow_store import create_if_missing, link_to, redact, tracking_uri
from noisylab.background import repeating
from noisylab.files import is_local, write_bytes
from noisylab.isolation import log_level
from noisylab.metric_names import TITLES
from noisylab.options import INCIDENTAL
from noisylab.spaces.labels import label
from noisylab.storage.results import Row, Status
from noisylab.storage.study_store import Entry, StudyStore

RUN_STATES = {
    Status.COMPLETED: "FINISHED",
    Status.PRUNED: "KILLED",
    Status.DIVERGED: "FAILED",
    Status.ERROR: "FAILED",
    Status.UNFINISHED: "KILLED",
}
PROVENANCE_TAGS = {name: f"noisylab.{name}" for name in ("python", "torch", "device", "precision", "code")}
PROVENANCE_TAGS |= {"noisylab": "noisylab.version", "commit": "mlflow.source.git.commit"}
FLUSH_SECONDS = 5.0
# The names of figures that sum up a run. No curve has one of them.
FINAL = r"objective|(test_acc|test_f1|val_acc)_(last10|selected)|(objective|test_acc|val_acc)\w*_mean"
BATCH = 800  # MLflow takes 1000 items in a call, parameters and tags included


@dataclass(frozen=True)
class Standing:
    """What the report says of a trial's setting."""

    setting: str
    picked: bool
    means: Mapping[str, float]  # over its seeds


@dataclass
class Run:
    """What MLflow has of a trial."""

    id: str
    state: str = "RUNNING"
    metrics: dict[str, float] = field(default_factory=dict)  # the latest value of each
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def epoch(self) -> int:
        return int(self.metrics.get("epoch", 0))


class Tracker:
    def __init__(self, store: StudyStore, enabled: bool = True) -> None:
        self.store, self.uri = store, tracking_uri() if enabled else ""
        self.experiment = ""
        self.runs: dict[str, Run] = {}
        self.failure = ""  # why MLflow is behind the folder, if it is
        self._client: Any = None
        self._changed: dict[str, bool] = {}  # key -> whether the trial is still running
        self._standings: Mapping[str, Standing] = {}
        self._dropped: set[str] = set()

    def check(self) -> None:
        """Make a real call, which also finds the experiment. A server can answer /health and still refuse us."""
        self._flush()

    def mirroring(self) -> AbstractContextManager:
        """Send what changes, in the background."""
        return repeating(self._flush, FLUSH_SECONDS)

    def notify(self, key: str, running: bool) -> None:
        self._changed[key] = running

    def finish(self, standings: Mapping[str, Standing], attach: Mapping[str, bytes]) -> None:
        """Bring every run up to date, close those left open, and attach the report's files."""
        self._changed, self._standings = dict.fromkeys(self.store.entries, False), standings
        self._flush(attach)

    def forget(self, keys: Iterable[str]) -> None:
        """Delete the runs of dropped trials. MLflow can restore them until it collects its garbage."""
        self._dropped.update(keys)
        self._flush()

    def _flush(self, attach: Mapping[str, bytes] = {}) -> None:
        if not self.uri:
            return
        try:
            import mlflow  # noqa: F401  (the import sets the level that we change)

            with log_level("mlflow", logging.ERROR):
                if self._client is None:
                    self._connect()
                for key in self._dropped & self.runs.keys():
                    self._client.delete_run(self.runs.pop(key).id)
                for key in list(self._changed):
                    self._send(self.store.entries[key], self._changed.pop(key))
                if attach and self.runs:
                    self._retire_others()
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
                    self.runs[key] = Run(run.info.run_id, run.info.status, dict(run.data.metrics), dict(run.data.tags))
        self._client, self.store.stored.mlflow = client, link_to(self.experiment)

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
        title = self.store.space.experiment or self.store.space.title
        names = itertools.chain([title], (f"{title} ({number})" for number in itertools.count(2)))
        name = next(name for name in names if not client.get_experiment_by_name(name))
        tags = {"noisylab.study": self.store.stored.id, "noisylab.folder": place}
        return client.create_experiment(name, tags=tags | {"mlflow.experimentKind": "custom_model_development"})

    def _send(self, entry: Entry, running: bool) -> None:
        if not self.store.trial(entry.key).path.exists():
            return  # the trial has not begun
        result, command = self.store.result(entry.key), self.store.command(entry)
        tags = {
            "noisylab.key": entry.key,
            "noisylab.role": entry.role,
            "noisylab.condition": label(entry.condition),
            "noisylab.status": result.status.value,
            "noisylab.reason": result.reason[:2000],
            "noisylab.command": command[:7000],
            "mlflow.note.content": f"To train it again:\n\n    {' '.join(command.splitlines())}"[:7000],
        }
        tags |= _provenance_tags(self.store.trial(entry.key).provenance())
        final = result.final_metrics(self.store.space.objective)
        if standing := self._standings.get(entry.key):
            tags |= {"noisylab.setting": standing.setting, "noisylab.picked": str(standing.picked).lower()}
            final |= standing.means
        if entry.key not in self.runs:
            began = int(1000 * (time.time() - sum(row["seconds"] for row in result.rows)))
            name = f"{entry.name} | code {entry.code.digest}" if entry.code else entry.name
            run_id = self._client.create_run(self.experiment, began, tags, name).info.run_id
            self.runs[entry.key] = Run(run_id, tags=tags)
        run, is_running = self.runs[entry.key], running and result.status == Status.UNFINISHED
        first = {} if run.epoch else _parameters(entry)
        values = _changed_finals(run, final) | ({} if run.epoch else _swept_numbers(entry))
        self._log(run, values, tags, first, result.rows[run.epoch :])
        self._set_state(run, "RUNNING" if is_running else RUN_STATES[result.status])

    def _log(
        self,
        run: Run,
        values: Mapping[str, float],
        tags: Mapping[str, str],
        parameters: Mapping[str, Any] = {},
        rows: Sequence[Row] = (),
    ) -> None:
        """Whole epochs per call, since `epoch` says how far MLflow has got. What sums them up comes last."""
        from mlflow.entities import Metric, Param, RunTag

        now, batches = int(time.time() * 1000), list[list]([[]])
        for row in rows:
            if len(batches[-1]) + len(row) > BATCH:
                batches.append([])
            batches[-1] += [Metric(name, value, now, row["epoch"]) for name, value in row.items() if _plotted(name)]
        batches[-1] += [Metric(name, value, now, 0) for name, value in values.items()]
        new_tags = [RunTag(name, text) for name, text in tags.items() if run.tags.get(name) != text]
        params = [Param(name, str(value)) for name, value in parameters.items()]
        for batch in batches if batches[-1] or new_tags or params else ():
            self._client.log_batch(
                run.id, batch, params if batch is batches[0] else [], new_tags if batch is batches[-1] else []
            )
            run.metrics |= {metric.key: metric.value for metric in batch}
        run.tags = run.tags | dict(tags)

    def _set_state(self, run: Run, state: str) -> None:
        if run.state != state:
            self._client.set_terminated(run.id, state)
            run.state = state

    def _retire_others(self) -> None:
        """Runs that have left the space stay, but neither win nor rank."""
        for key in self.runs.keys() - self.store.entries.keys():
            run = self.runs[key]
            self._log(run, _changed_finals(run, {}), {"noisylab.picked": "false"})
            self._set_state(run, RUN_STATES[Status.UNFINISHED] if run.state == "RUNNING" else run.state)

    def _attach(self, files: Mapping[str, bytes]) -> None:
        """MLflow keeps files only on runs, and runs are trials. The first run holds them for the study."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        holder = next(
            (run for run in self.runs.values() if "noisylab.report" in run.tags), next(iter(self.runs.values()))
        )
        there = {file.path for name in ("figures", "tables") for file in self._client.list_artifacts(holder.id, name)}
        for stale in there - files.keys():
            location = self._client.get_run(holder.id).info.artifact_uri
            get_artifact_repository(location, tracking_uri=self.uri).delete_artifacts(stale)
        with tempfile.TemporaryDirectory() as local:
            for name, content in files.items():
                write_bytes(Path(local, name), content)
            self._client.log_artifacts(holder.id, local)
        self._log(holder, {}, {"noisylab.report": "true"})
        link = f"[Report, tables and figures](#/experiments/{self.experiment}/runs/{holder.id}/artifacts)"
        self._client.set_experiment_tag(self.experiment, "mlflow.note.content", link)


def _place_of(folder: Path) -> str:
    return redact(str(folder.resolve() if is_local(folder) else folder))


def _has_moved(place: str) -> bool:
    """Its parent must be there, or the folder may just lie on another machine."""
    return "://" not in place and Path(place).parent.is_dir() and not Path(place, "study.json").exists()


def _provenance_tags(facts: Mapping[str, Any]) -> dict[str, str]:
    return {tag: facts[name] for name, tag in PROVENANCE_TAGS.items() if facts.get(name)}


def _parameters(entry: Entry) -> dict[str, Any]:
    """MLflow's parameters cannot change, and these may between two attempts at a trial."""
    return {k: v for k, v in entry.config.items() if k not in (*INCIDENTAL, "transition.path", "recipe")}


def _swept_numbers(entry: Entry) -> dict[str, float]:
    """As metrics, because parameters are text and do not sort or plot. MLflow's plots have no logarithmic axis."""
    values = entry.condition | entry.choice | {"seed": entry.seed}
    values |= {f"log10.{k}": math.log10(v) for k, v in entry.choice.items() if type(v) is float and v > 0}
    return {name: float(value) for name, value in values.items() if isinstance(value, int | float)}


def _changed_finals(run: Run, final: Mapping[str, float]) -> dict[str, float]:
    """MLflow cannot delete a metric, so one that no longer holds becomes NaN, which sorts last."""
    wanted, known = (
        {k: v for k, v in m.items() if re.fullmatch(FINAL, k) and not math.isnan(v)} for m in (final, run.metrics)
    )
    return dict.fromkeys(known.keys() - wanted.keys(), math.nan) | {
        k: v for k, v in wanted.items() if known.get(k) != v
    }


def _plotted(name: str) -> bool:
    is_auxiliary = name in TITLES and name.endswith(("_chance", "acc_error", "score_error"))
    return name not in ("phase", "warmup", "precision") and not is_auxiliary
