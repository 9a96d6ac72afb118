"""Using what a trial has trained."""

from pathlib import Path

import torch

from noisylab.config.keys import code_digest
from noisylab.config.resolving import resolve
from noisylab.config.spec import scorer_config
from noisylab.data import DataStore, Examples
from noisylab.errors import InputError
from noisylab.files import locate
from noisylab.isolation import isolated
from noisylab.methods import Method
from noisylab.models import Network
from noisylab.models.resnet import RewrittenBody, stock_state_dict
from noisylab.storage import tensors
from noisylab.storage.trial_folder import TrialFolder
from noisylab.training.loop import Trainer


@isolated()
def load_trained(folder: str | Path, changed_code: bool = False) -> tuple[Method, Examples]:
    """The method as it was last saved, on the CPU and in evaluation mode, and its training examples.

    The user's code must be what it was, unless `changed_code` allows otherwise.
    """
    trial = TrialFolder(locate(folder))
    settings, state = trial.settings(), tensors.restore(trial.checkpoint)
    if not settings or not state:
        raise InputError(f"{folder} is not a trial's folder with a checkpoint.")
    if not Path(settings["data.root"]).exists():  # it was trained on another machine
        del settings["data.root"]
    store = DataStore()
    config = resolve(settings | {"train.device": "cpu"}, store)
    if not changed_code:
        _check_code(trial, code_digest(config, scorer_config(config, store)))
    trainer = Trainer.of(config, store)
    trainer.method.load_state_dict(state["method"])
    return trainer.method.eval(), trainer.examples


def _check_code(trial: TrialFolder, now: str) -> None:
    then = trial.provenance().get("code", now)
    if then != now:
        copies = [root / "code" / then for root in (trial.path, trial.path.parent.parent)]
        hint = "".join(f" The code that trained it is in {copy}." for copy in copies if copy.exists())
        raise InputError(
            f"Your code has changed since {trial.path} was trained.{hint} Load that, or pass changed_code=True."
        )


@isolated()
def export(folder: str | Path, out: str | Path) -> tuple[list[float], list[float]]:
    """Write the trial's ResNet as torchvision's state dict. Returns the mean and std that its inputs need."""
    if Path(out).exists():
        raise InputError(f"{out} exists already. Choose another name.")
    method, examples = load_trained(folder)
    net, x = getattr(method, "net", None), next(examples.in_order(torch.arange(2))).x
    if not (isinstance(net, Network) and isinstance(net.body, RewrittenBody) and torch.equal(net(x), method(x))):
        raise InputError(f"{folder} does not predict with a ResNet alone. Use noisylab.load_trained from Python.")
    tensors.save(Path(out), stock_state_dict(net))
    mean, std = ((values.double() / 255).round(decimals=6).tolist() for values in (examples.mean, examples.std))
    return mean, std
