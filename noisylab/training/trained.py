"""Using what a trial has trained."""

from pathlib import Path

import torch

from noisylab.config.resolving import resolve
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
def load_trained(folder: str | Path) -> tuple[Method, Examples]:
    """The method as it was last saved, on the CPU and in evaluation mode, and its training examples."""
    trial = TrialFolder(locate(folder))
    settings, state = trial.settings(), tensors.restore(trial.checkpoint)
    if not settings or not state:
        raise InputError(f"{folder} is not a trial's folder with a checkpoint.")
    if not Path(settings["data.root"]).exists():  # it was trained on another machine
        del settings["data.root"]
    store = DataStore()
    trainer = Trainer.of(resolve(settings | {"train.device": "cpu"}, store), store)
    trainer.method.load_state_dict(state["method"])
    return trainer.method.eval(), trainer.examples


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
