"""Tiny float32 learning curves of every built-in part. They keep the version numbers in a trial's key honest.

python tests/curves.py                       records new cases, and those of which a part has a new version
python tests/curves.py --same-distribution   also those that moved only because a random stream did
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from helpers import TINY, spec_of, tiny_checkpoint
from sklearn.datasets import load_digits

from noisylab import train
from noisylab.config.keys import versions_of
from noisylab.data import NOISES
from noisylab.methods import METHODS
from noisylab.transition import TRANSITIONS

STORED = Path(__file__).absolute().with_name("curves.json")
# Processors round differently. The runs are so short that this stays far below what a change of arithmetic does.
TOLERANCES = {
    "loss": {"rel": 1e-3, "abs": 1e-4},
    "transition_error": {"abs": 3e-3},
    "val_score": {"abs": 3e-3},
    "test_acc": {"abs": 0.021},
}
BASE = TINY | {"data.name": "grainy.npz", "data.test": "grainy-test.npz", "model.name": "mlp"}
BASE |= {"train.diagnostics": False, "validation.model": "mlp"}
SGD = {"train.optimizer": "sgd", "train.lr": 0.05}
PICTURES = {key: value for key, value in BASE.items() if key != "model.width"}
PICTURES |= {"data.name": "pictures.npz", "data.test": None, "data.test_size": None}
PICTURES |= {"data.train_size": 48, "data.val_fraction": 0}
PICTURES |= {"train.warmup": 1, "train.epochs": 2, "train.batch_size": 48, "train.precision": "float32"}
PICTURES |= {"train.lr": 1e-6}  # a deep network amplifies rounding within a few larger steps
BAE = PICTURES | {"model.name": "resnet34", "data.augment": "flip-crop", "data.standardize": False}
BAE |= {"noise.kind": "symmetric", "noise.rate": 0.5, "transition.name": "anchors"}
LI = PICTURES | {"model.name": "resnet18", "data.standardize": False, "train.warmup": 0}
LI |= {"noise.kind": "instance", "noise.rate": 0.4, "method.noise_rate": "oracle"}
WITHOUT_NOISE = {key: value for key, value in BASE.items() if not key.startswith("noise.")}
CIFAR = {"data.name": "cifar10", "data.test": None, "train.precision": "float32"}
ATTACHED = BASE | {"method.name": "causal", "method.detach": False}
CORRECTED = BASE | {"validation.score": "corrected", "data.train_size": 600, "train.epochs": 1}

CASES = {f"method {name}": BASE | {"method.name": name} for name in METHODS}
CASES |= {f"transition {name}": BASE | {"method.name": "fl", "transition.name": name} for name in TRANSITIONS}
CASES |= {f"noise {name}": BASE | {"noise.kind": name} for name in NOISES}
CASES |= {f"model {name}": PICTURES | {"model.name": name} for name in ("resnet18", "resnet34", "resnet50")}
CASES |= {"model preact-resnet18": PICTURES | {"model.name": "preact-resnet18", "data.train_size": 8}}
CASES |= {f"model {name}": PICTURES | {"model.name": name, "train.lr": 1e-3} for name in ("linear", "mlp", "cnn")}
CASES |= {f"Bae et al. {name}": BAE | {"method.name": name} for name in ("ce", "fl", "rw", "rent")}
CASES |= {f"Li et al. {name}": LI | {"method.name": name} for name in ("coteaching", "causal")}
CASES |= {
    "transition file": CASES["transition file"] | {"transition.path": "t.npy"},
    "noise none": WITHOUT_NOISE,
    "noise asymmetric": CASES["noise asymmetric"] | SGD | {"data.name": "digits", "data.test": None},
    "noise human": WITHOUT_NOISE | CIFAR | {"noise.kind": "human", "noise.labels": "worst"},
    "model frozen": PICTURES | {"model.name": "frozen", "data.features": "encoder", "data.image_size": 16},
    "model pretrained": PICTURES | {"model.name": "pretrained", "model.checkpoint": "encoder", "model.size": 16},
    "small stem": PICTURES | {"model.name": "resnet18", "model.stem": "small", "data.train_size": 8},
    "scorer": CORRECTED,
    "scorer dualt": CORRECTED | {"validation.transition": "dualt"},
    "sgd": BASE | SGD | {"train.schedule": "cosine", "train.weight_decay": 0.01, "train.clip": 1},
    "adamw": BASE | {"train.optimizer": "adamw", "train.weight_decay": 1, "train.lr_warmup": 0.5},
    "nesterov": BASE | SGD | {"train.nesterov": True},
    "step": BASE | {"train.schedule": "step", "train.average": 0.3},
    "linear": BASE | {"train.schedule": "linear", "data.imbalance": 5, "data.perturbation": 0.5},
    "strong views": BASE | {"method.name": "sop-plus", "data.augment": "flip-crop"},
    "variance": BASE | {"method.name": "dws", "method.sigma": 0.2, "method.vrnl": 0.05, "method.budget": 0.5},
    "global sampling": BASE | {"method.name": "rent", "method.sampling": "global", "transition.name": "tv"},
    "classwise sampling": BASE | {"method.name": "rent", "method.sampling": "classwise"},
    "resampling a learned T": BASE | {"method.name": "rent", "transition.name": "tv"},
    "restarted average": BASE | {"method.name": "joint", "train.average": 0.5},
    "revised bltm": BASE | {"method.name": "fl", "transition.name": "bltm", "transition.revise": True},
    "causal attached": ATTACHED,
    "causal as printed": ATTACHED | {"method.exchange": "minimum", "method.score": "policy"},
}


def write_inputs(patch):
    """The files that the cases name, in the working folder. Enlarged digits stand in for CIFAR-10."""
    digits = load_digits()
    # A pixel that never varies gets nothing but rounding errors as its gradient, and Adam follows those too.
    grainy = (13 * digits.images + np.random.RandomState(0).randint(48, size=digits.images.shape)).astype(np.uint8)
    np.savez("grainy.npz", X=grainy[:1000], y=digits.target[:1000])
    np.savez("grainy-test.npz", X=grainy[1000:], y=digits.target[1000:])
    images = np.stack([grainy[:300], grainy[:300] // 2, 255 - grainy[:300]], axis=3).repeat(4, 1).repeat(4, 2)
    labels = digits.target[:300]
    np.savez("pictures.npz", X=images, y=labels)
    np.save("t.npy", 0.7 * np.eye(10) + 0.3 * np.roll(np.eye(10), 1, axis=1))
    tiny_checkpoint("encoder")
    patch.setenv("NOISYLAB_DATA", str(Path("data").absolute()))
    patch.setattr("torchvision.datasets.CIFAR10.__init__", lambda self, *_, **__: None)
    patch.setattr("torchvision.datasets.CIFAR10.data", images, raising=False)
    patch.setattr("torchvision.datasets.CIFAR10.targets", labels, raising=False)
    patch.setattr("noisylab.data.cifar_n._read", lambda *_: np.where(np.arange(300) % 3, labels, labels // 2))
    patch.setattr("noisylab.data.features.has_bfloat16", lambda _: False)


def curve_of(case, folder=None):
    rows = train(CASES[case], folder or case).rows
    curves = {name: [round(row[name], 6) for row in rows if name in row] for name in TOLERANCES}
    if not case.startswith(("scorer", "method ce")):  # one prediction that rounding tips would move it too far
        del curves["val_score"]
    return {name: values for name, values in curves.items() if values}


def agree(curve, stored):
    return curve.keys() == stored.keys() and all(
        curve[name] == pytest.approx(stored[name], **TOLERANCES[name]) for name in stored
    )


def versions_in(case):
    spec = spec_of(CASES[case])
    return versions_of(spec.config, spec.scorer and spec.scorer.config)


def record(same_distribution):
    stored, refused = json.loads(STORED.read_text()), []
    for case in CASES:
        found, before = {"versions": versions_in(case), "curves": curve_of(case)}, stored.get(case)
        is_same = before and before["versions"] == found["versions"]
        if is_same and agree(found["curves"], before["curves"]):
            continue
        if is_same and not same_distribution:
            refused.append(case)
        else:
            stored[case] = found
    lines = [f" {json.dumps(case)}: {json.dumps(stored[case])}" for case in sorted(CASES)]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return f"These have moved, so raise the version of the part that changed: {refused}" if refused else None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_inputs(patch)
        sys.exit(record("--same-distribution" in sys.argv))
