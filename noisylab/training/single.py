"""One trial by itself, without a study."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from noisylab.config.recipes import Settings
from noisylab.config.resolving import resolve
from noisylab.config.spec import TrialSpec, key_with_epochs, specify
from noisylab.data import DataStore
from noisylab.errors import InputError
from noisylab.files import locate, write_text
from noisylab.isolation import idle_threads, isolated, terminations_as_interrupts
from noisylab.storage.code_copies import keep_code
from noisylab.storage.results import Result, Row
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.hardware import choose_threads, precision_of
from noisylab.training.transcript import transcribed
from noisylab.training.trial import Trial, reusable_epochs
from noisylab.user_code import importable


@terminations_as_interrupts()
def train(settings: Settings, out: str | Path, on_epoch: Callable[[Row], None] | None = None) -> Result:
    """Run one trial in the folder `out`, or go on with the one that is there, to more epochs too."""
    store, folder = DataStore(), TrialFolder(locate(out))
    with isolated():
        spec = specify(resolve(settings, store), store)
        extends = _extends(folder, spec, store)
    if not extends:
        folder.check_free(spec.key, spec.config.flat())
        if (result := folder.read()).status.is_result:
            return result

    config = spec.config
    if config.data.features:  # the frozen model has use for threads that its small head has not
        with isolated(config.train.threads or idle_threads()), importable(spec.modules):
            config.splits(store)
    threads = choose_threads(config)

    @contextmanager
    def as_trial() -> Iterator[None]:
        """Entered for each epoch, since `on_epoch` is the caller's code and runs under the caller's settings."""
        with isolated(threads), importable(spec.modules):
            yield

    with as_trial():
        trial = Trial(spec, store, folder)
    folder.begin(spec.key, config.flat())
    trial.record_provenance(keep_code(folder.path, spec))
    epochs = trial.epochs()
    try:
        while trial.result is None:
            with as_trial(), _error_recorded(folder), transcribed(folder.output):
                row = next(epochs, None)
            if row and on_epoch:
                on_epoch(row)
    except BaseException:
        trial.save()
        raise
    folder.write_status(spec.key, trial.result)
    return trial.result


def _extends(folder: TrialFolder, spec: TrialSpec, store: DataStore) -> bool:
    """Whether the folder holds this trial with fewer epochs."""
    epochs = folder.settings().get("train.epochs") if folder.key() else None
    if not epochs or epochs >= spec.config.train.epochs or folder.key() != key_with_epochs(spec, epochs, store):
        return False
    if not reusable_epochs(folder, precision_of(spec.config)):
        raise InputError(
            f"{folder.path} holds this trial with train.epochs={epochs}, and a longer run would differ from it, "
            "or its optimizer's state was not kept. Choose another folder."
        )
    return True


@contextmanager
def _error_recorded(folder: TrialFolder) -> Iterator[None]:
    try:
        yield
    except Exception:
        with suppress(OSError):
            write_text(folder.path / "error.txt", traceback.format_exc())
        raise
