"""The full-length curves that `benchmarks.replay` replays, recorded by ordinary studies with pruning off."""

from pathlib import Path
from typing import Any

import numpy as np

from noisylab import Study
from noisylab.methods import METHODS
from noisylab.options import search_range

SETTINGS = 60
TUNING = [("symmetric", 0.3), ("asymmetric", 0.3), ("instance", 0.2)]
HELD_OUT = [("symmetric", 0.5), ("asymmetric", 0.4), ("instance", 0.4)]


def random_settings() -> list[dict[str, Any]]:
    """Methods and rates drawn evenly, and each option from the range that it declares."""
    rng, settings = np.random.default_rng(0), []
    for place in range(SETTINGS):
        name = ("ce", "fl", "rw", "dws", "rent", "dws")[place % 6]
        setting = {"method.name": name, "train.lr": float(rng.choice([3e-4, 1e-3, 3e-3]))}
        for option in METHODS.options(name).model_fields:
            if interval := search_range(METHODS.options(name), option):
                setting[f"method.{option}"] = float(np.exp(rng.uniform(np.log(interval.low), np.log(interval.high))))
        settings.append(setting)
    return settings


def record(folder: Path) -> None:
    common = {"seeds": [0], "pruning": "none"}
    fashion = {
        "data.name": "fashion-mnist",
        "data.train_size": 4000,
        "data.val_fraction": 0.25,
        "data.test_size": 2000,
        "model.name": "mlp",
        "transition.name": "anchors",
        "train.warmup": 3,
        "train.epochs": 40,
        "train.diagnostics": False,
        "validation.score": "corrected",  # the plain accuracy is recorded beside it
    }
    conditions = [{"noise.kind": kind, "noise.rate": rate} for kind, rate in TUNING + HELD_OUT]
    search = {"name": "search", "base": fashion, "conditions": conditions, "choices": random_settings()}
    pairs = {"data.name": "digit-pairs", "transition.name": "oracle", "train.warmup": 3, "train.diagnostics": False}
    failing = {
        "name": "failing",
        "base": pairs | {"noise.kind": "symmetric", "noise.rate": 0.5, "method.name": "rw"},
        "choices": {"method.sigma": [0, 0.5, 1, 5, 10]},
        "seeds": [0, 1],
    }
    for space in (failing, search):
        Study(common | space).run(out=folder / str(space["name"]))
