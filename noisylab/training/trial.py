"""A trial: the trainer, its evaluator and its checkpoints, advanced one epoch at a time."""

import math
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import torch

from noisylab.config.spec import TrialSpec
from noisylab.data import DataStore
from noisylab.files import write_json
from noisylab.seeding import seeded
from noisylab.storage import tensors
from noisylab.storage.code_copies import CodeRecord
from noisylab.storage.results import Result, Row, Status
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.diagnostics import diagnose
from noisylab.training.evaluation import Evaluator, NotFinite, predict
from noisylab.training.hardware import precision_of
from noisylab.training.loop import Trainer
from noisylab.training.predictions import write_predictions
from noisylab.training.provenance import environment
from noisylab.training.scoring import score_correction
from noisylab.training.stray_state import StrayState

METRICS_SECONDS = 0.5


class Trial:
    """It writes all of its folder but the status, which is for whoever started it."""

    def __init__(
        self,
        spec: TrialSpec,
        store: DataStore,
        folder: TrialFolder,
        shared: Path | None = None,
        shorter: TrialFolder | None = None,
    ) -> None:
        """`shared` is a folder in which trials leave work for each other. `shorter` is this one with fewer epochs."""
        self.config, self.folder, self.precision = spec.config, folder, precision_of(spec.config)
        warmup = f"warmup-{spec.warmup_key}-{self.precision}.pt"
        self.shared_warmup = shared / warmup if shared and spec.warmup_key else None
        self.trainer = Trainer.of(spec.config, store)
        splits = spec.config.splits(store)
        correction = score_correction(spec.scorer, store, shared)
        self.evaluator = Evaluator(splits, self.trainer.examples, correction, spec.config.metrics)
        self._test_rows = splits.truth.test_rows
        self._stray_state = StrayState(self.trainer.method, self.trainer.users_modules)
        self.rows: list[Row] = []
        self.result: Result | None = None  # once it has ended
        self._unsaved: dict[str, Any] | None = None  # a copy of the state after the last whole epoch
        self._saved_at = self._written_at = time.monotonic()
        if not self._restore(folder.checkpoint) and shorter and reusable_epochs(shorter, self.precision):
            self._restore(shorter.checkpoint)

    def record_provenance(self, code: CodeRecord | None) -> None:
        of_code = {"code": code.digest, "commit": code.commit, "plugins": code.plugins} if code else {}
        self.folder.add_provenance(environment(self.trainer.device, self.precision) | of_code)

    def epochs(self) -> Generator[Row]:
        """Train to the end, with a row after each epoch."""
        try:
            if self.shared_warmup and self.trainer.epoch < 0:
                yield from self._share_warmup(self.shared_warmup)
            while self.trainer.finished < self.trainer.length:
                yield self._epoch()
        except NotFinite as what:
            self.finish(Result(Status.DIVERGED, f"{what} turned non-finite in epoch {len(self.rows) + 1}", self.rows))
            return
        with seeded(self.trainer.device, self.config.seed, "diagnostics"), self.trainer.average.in_place():
            self._write_findings()
        self.finish(Result(Status.COMPLETED, "", self.rows))

    @torch.no_grad()
    def _write_findings(self) -> None:
        method, test = self.trainer.method.eval(), self.evaluator.test
        if self.config.train.diagnostics:
            write_json(self.folder.path / "diagnostics.json", diagnose(method, self.evaluator), indent=None)
        if len(test):
            names = self.config.dataset.class_names
            write_predictions(self.folder, predict(method, test), test.labels, self._test_rows, names)

    def save(self) -> None:
        """Keep the last whole epoch, for a later run to go on from. This is safe within an epoch too."""
        if state := self._unsaved:
            tensors.save(self.folder.checkpoint, state)
            self.folder.write_rows(state["rows"])
        self._unsaved, self._saved_at = None, time.monotonic()

    def finish(self, result: Result) -> None:
        """Between two epochs. The optimizers' state is two thirds of a checkpoint, and only more epochs need it."""
        may_go_on = result.status == Status.COMPLETED and self.config.train.extendable and self.trainer.is_extendable
        self.folder.write_rows(self.rows)
        with self.trainer.average.in_place():
            final: dict[str, Any] = {"average": [], "final": result.status.value}
            final |= {} if may_go_on else {"optimizers": []}
            tensors.save(self.folder.checkpoint, self._state() | final)
        self._unsaved, self.result = None, result

    def _epoch(self) -> Row:
        start, trainer, logbook = time.perf_counter(), self.trainer, self.trainer.method.task.logbook
        if not trainer.finished:
            trainer.prepare()
        row: Row = {"epoch": trainer.finished + 1, "phase": trainer.phase.name, "warmup": trainer.epoch < 0}
        row["loss"] = trainer.run_epoch()
        if not math.isfinite(row["loss"]):
            raise NotFinite("the loss")
        row |= logbook.take()
        with seeded(trainer.device, self.config.seed, "evaluation"), trainer.average.in_place():
            row |= self.evaluator(trainer.method, row["warmup"])
        logbook.take()  # what `forward` logs counts in training only
        trainer.prepare()
        row = row | logbook.take() | row
        self._stray_state.lose()
        self.rows.append(row | {"precision": self.precision, "seconds": time.perf_counter() - start})
        self._unsaved = _copied(trainer.state_dict()) | {"rows": list(self.rows)}
        if time.monotonic() - self._saved_at > self.config.train.checkpoint_seconds:
            self.save()
        elif time.monotonic() - self._written_at > METRICS_SECONDS:
            self.folder.write_rows(self.rows)
            self._written_at = time.monotonic()
        return self.rows[-1]

    def _share_warmup(self, path: Path) -> Iterator[Row]:
        with tensors.lock_for(path):
            if not self._restore(path):
                while self.trainer.epoch < -1:
                    yield self._epoch()
                self._epoch()
                tensors.save(path, self._state())
        yield self.rows[-1]

    def _state(self) -> dict[str, Any]:
        return self.trainer.state_dict() | {"rows": self.rows}

    def _restore(self, path: Path) -> bool:
        state = tensors.restore(path)
        # A run that was stopped early kept no optimizers, so it can only start again.
        if state is None or state.get("final", Status.COMPLETED) != Status.COMPLETED:
            return False
        self.trainer.load_state_dict(state)
        self.rows = state["rows"]
        return True


def reusable_epochs(shorter: TrialFolder, precision: str) -> int:
    """Those that a longer run of the same trial can take over: all that its checkpoint holds, or none."""
    state = tensors.load(shorter.checkpoint) or {}
    is_same_precision = all(row.get("precision") == precision for row in state.get("rows", []))
    return state["finished"] if state.get("extendable") and state["optimizers"] and is_same_precision else 0


def _copied(state: Any) -> Any:
    """Several times as quick as `deepcopy`."""
    if isinstance(state, dict):
        return {key: _copied(value) for key, value in state.items()}
    if isinstance(state, list):
        return [_copied(value) for value in state]
    return state.detach().clone() if torch.is_tensor(state) else state
