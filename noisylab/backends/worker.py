"""The Ray Tune trainable. Its actor is reused, so decoded data and imports outlive a trial."""

import gc
import os
import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray import tune

from noisylab.backends.parcel import Parcel
from noisylab.data import DataStore
from noisylab.devices import is_out_of_memory
from noisylab.isolation import torch_defaults
from noisylab.mistakes import describe
from noisylab.scheduling.attempt import REPORT_SECONDS, Assignment, Attempt
from noisylab.storage.results import Result, Status
from noisylab.training.hardware import tune_allocator
from noisylab.training.transcript import transcribed
from noisylab.user_code import importable

NO_NEWS = Result(Status.UNFINISHED, "", [])


@dataclass(frozen=True)
class Fault:
    """An exception in a trial. The driver records it, since the worker may be unable to write."""

    reason: str
    traceback: str
    out_of_gpu_memory: bool


class Worker(tune.Trainable):
    """It trains in a thread, so that even within a long epoch it can be told to save and stop."""

    def setup(self, config: dict[str, Any]) -> None:
        os.environ.update(config["environment"])
        tune_allocator()
        self.store: DataStore = ray.get(config["data"])  # views of Ray's object store, which has one copy per node
        self.thread = ThreadPoolExecutor(1)
        self.training: Future | None = None
        self.attempt: Attempt | None = None
        self.parcel: Parcel = config["assignment"]

    def step(self) -> dict[str, Any]:
        self.training = self.training or self.thread.submit(self._advance)
        if not wait([self.training], 1.5 * REPORT_SECONDS).done:
            return {"news": NO_NEWS}
        news, self.training = self.training.result(), None
        return {"news": news, "notice": self.attempt.trial.trainer.notice if self.attempt else ""}

    def _advance(self) -> Result | Fault:
        kinds = []
        try:
            assignment: Assignment = self.attempt.assignment if self.attempt else self.parcel.unpack()
            kinds = assignment.spec.kinds
            # One thread unless told otherwise: it is the most work per core, and the same bits on any machine size.
            threads = assignment.spec.config.train.threads or 1
            with torch_defaults(threads), importable(self.parcel.modules), transcribed(assignment.folder.output):
                self.attempt = self.attempt or Attempt(assignment, self.store)
                return self.attempt.advance()
        except (Exception, SystemExit) as error:  # it fails this trial alone, and the actor lives on
            return Fault(describe(error, kinds), traceback.format_exc(), is_out_of_memory(error))

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        wait([self.training] if self.training else [])
        self.cleanup()
        self.parcel = new_config["assignment"]
        return True

    def cleanup(self) -> None:
        """Tune has stopped the trial: it has ended, the schedule has pruned it, or the study is interrupted."""
        with suppress(OSError):  # the driver has named a full disk already, and the next trial must not fail for it
            if self.attempt and self.training and not self.training.done():
                self.attempt.trial.save()
            elif self.attempt:
                self.attempt.close()
        self.attempt = self.training = None
        if torch.cuda.is_initialized():  # the card is shared with other trials
            gc.collect()
            torch.cuda.empty_cache()

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """Checkpoints live in the study's folder, where a new attempt finds them by itself."""

    def load_checkpoint(self, checkpoint: Any) -> None:
        """See `save_checkpoint`."""
