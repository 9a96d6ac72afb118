"""One trial by itself, without a study."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from noisylab.config.recipes import Settings
from noisylab.config.resolving import resolve
from noisylab.config.spec import specify
from noisylab.data import DataStore
from noisylab.files import locate
from noisylab.isolation import isolated, terminations_as_interrupts
from noisylab.storage.results import Result, Row
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.trial import Trial
from noisylab.user_code import importable


@terminations_as_interrupts()
def train(settings: Settings, out: str | Path, on_epoch: Callable[[Row], None] | None = None) -> Result:
    """Run one trial in the folder `out`, or go on with the one that is there."""
    store, folder = DataStore(), TrialFolder(locate(out))
    with isolated():
        spec = specify(resolve(settings, store), store)
    folder.check_free(spec.key, spec.config.flat())
    if (result := folder.read()).status.is_result:
        return result

    @contextmanager
    def as_trial() -> Iterator[None]:
        """Entered for each epoch, since `on_epoch` is the caller's code and runs under the caller's settings."""
        with isolated(spec.config.train.threads), importable(spec.modules):
            yield

    with as_trial():
        trial = Trial(spec, store, folder)
    folder.begin(spec.key, spec.config.flat())
    epochs = trial.epochs()
    try:
        while trial.result is None:
            with as_trial():
                row = next(epochs, None)
            if row and on_epoch:
                on_epoch(row)
    except BaseException:
        trial.save()
        raise
    folder.write_status(spec.key, trial.result)
    return trial.result
