"""The contract of every part on a device other than the CPU."""

import numpy as np
import pytest
import torch
from helpers import TINY, tiny_checkpoint, without_ray
from pretend import DEVICE, OnDevice, pretend_accelerator
from sklearn.datasets import load_digits

import noisylab
from noisylab import train
from noisylab.data import features
from noisylab.doctor.gpu import examine_steps
from noisylab.doctor.steps import kinds_of_step
from noisylab.fitting.model import Model
from noisylab.methods import METHODS
from noisylab.training.loop import Trainer
from noisylab.transition import TRANSITIONS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*meta parameter")]
BRIEF = TINY | {"train.device": "auto", "train.warmup": 1, "train.epochs": 3, "train.lr": 1e-3}
RESNET = {key: value for key, value in BRIEF.items() if key != "model.width"}
RESNET |= {"data.train_size": 20, "data.test_size": 10, "train.epochs": 1, "train.precision": "float32"}
RESNET |= {"train.lr": 1e-6, "method.name": "rent", "data.augment": "flip-crop", "train.diagnostics": False}
CASES = {name: BRIEF | {"method.name": name} for name in METHODS}
CASES |= {name: BRIEF | {"method.name": "rent", "transition.name": name} for name in set(TRANSITIONS) - {"file"}}
CASES |= {name: RESNET | {"model.name": name} for name in ("resnet18", "resnet34", "resnet50", "preact-resnet18")}
CASES |= {
    "global": BRIEF | {"method.name": "rent", "method.sampling": "global", "train.average": 0.5, "train.clip": 1},
    "classwise": BRIEF | {"method.name": "rent", "method.sampling": "classwise", "train.optimizer": "sgd"},
    "corrected": BRIEF | {"validation.score": "corrected", "validation.transition": "anchors"},
    "causal on pixels": RESNET | {"method.name": "causal", "model.name": "cnn", "train.diagnostics": True},
}


def test_it_refuses_what_cuda_refuses():
    with pretend_accelerator():
        values = torch.arange(3, device=DEVICE)
        assert isinstance(values, OnDevice) and (values + torch.tensor(1)).cpu().tolist() == [1, 2, 3]
        for mistake in (lambda: values + torch.ones(3), values.numpy, lambda: torch.ones(3)[values]):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                mistake()


@pytest.mark.parametrize("case", sorted(CASES))
def test_a_trial_on_it_resumes_and_ends_as_on_the_cpu(case, monkeypatch):
    def interrupt(row):
        if row["epoch"] == len(expected.rows):
            raise KeyboardInterrupt

    devices, run_epoch = set(), Trainer.run_epoch
    with pretend_accelerator():
        expected = train(CASES[case] | {"train.device": "cpu"}, "cpu")
        monkeypatch.setattr(Trainer, "run_epoch", lambda self: devices.add(self.weights[0].device) or run_epoch(self))
        with pytest.raises(KeyboardInterrupt):
            train(CASES[case], "device", interrupt)
        found = train(CASES[case], "device")
    assert devices == {DEVICE} and noisylab.load_trained("device")
    assert [row["loss"] for row in found.rows] == pytest.approx([row["loss"] for row in expected.rows], rel=0.02)


@pytest.mark.parametrize(("asked", "used"), [("auto", DEVICE), ("cpu", torch.device("cpu"))])
def test_fit_and_predict_keep_to_the_device_that_is_asked_for(asked, used, monkeypatch):
    digits, devices, encode = load_digits(), set(), features._encode
    np.savez("digits.npz", X=15 * digits.images[:150], y=digits.target[:150] % 3)
    np.savez("new.npz", X=15 * digits.images[150:160])
    settings = {"data.features": tiny_checkpoint("model"), "data.image_size": 16, "data.root": "cache"}
    settings |= {"search.trials": 1, "search.finalists": 1, "seed": 0, "method.name": "ce", "train.epochs": 3}
    monkeypatch.setattr(features, "_encode", lambda model, x: devices.add(model.mean.device) or encode(model, x))
    monkeypatch.setattr(Model, "_export", lambda *_: None)  # it is made on the CPU, by a tracer of its own
    monkeypatch.setattr("noisylab.backends.tune.run_on_ray", without_ray)
    with pretend_accelerator():
        found = noisylab.fit("digits.npz", "fit", settings=settings | {"train.device": asked}, track=False)
        assert len(noisylab.predict("fit", "new.npz")) == 10 and len(found.issues) == 150
    assert devices == {used}


def test_the_doctor_tells_a_faulty_device_from_a_sound_one(monkeypatch):
    kinds = {name: kinds_of_step()[name] for name in ("dws", "causal", "rent with tv")}
    with pretend_accelerator():
        assert list(examine_steps("auto", kinds)) == ["3 kinds of step agree with the CPU's"]
        monkeypatch.setattr(OnDevice, "log_softmax", lambda self, dim: 2 * torch.log_softmax(self, dim), raising=False)
        with pytest.raises(RuntimeError, match="3 kinds of step fail"):
            list(examine_steps("auto", kinds))
