"""What every method and estimator must do. The registries drive it, so a new entry is covered at once."""

import json
import math
import shutil
from dataclasses import replace

import baseline_invariants  # noqa: F401  (it adds to INVARIANTS)
import numpy as np
import pytest
import torch
from helpers import (
    TINY,
    finish,
    first_batch,
    same_weights,
    timeless,
    trainer_for,
    trial_of,
    weights_of,
)
from invariants import INVARIANTS

from noisylab import train
from noisylab.data.splits import split
from noisylab.methods import METHODS
from noisylab.storage.trial_folder import TrialFolder
from noisylab.transition import TRANSITIONS

CASES = {name: {"method.name": name} for name in METHODS}
CASES |= {name: {"method.name": "rent", "transition.name": name} for name in TRANSITIONS}
NAMES = sorted(CASES)
CASES |= {
    "global": {"method.name": "rent", "method.sampling": "global", "transition.name": "volminnet"},
    "classwise": {"method.name": "rent", "method.sampling": "classwise", "transition.name": "pdn"},
    "bltm-v": {"method.name": "fl", "transition.name": "bltm", "transition.revise": True},
    "augmented": {"data.augment": "flip-crop", "train.optimizer": "sgd", "train.schedule": "cosine"},
    "averaged": {"method.name": "rent", "train.average": 0.3, "train.clip": 1, "train.schedule": "step"},
    "strong": {"method.name": "sop-plus", "data.augment": "flip-crop"},
    "corrected": {"validation.score": "corrected", "data.train_size": 600},  # the default score
    "corrected by anchors": {"validation.score": "corrected", "validation.transition": "anchors"},
}
RESUME_ALL = """
import json, pathlib
from noisylab import train
for folder in pathlib.Path().glob("*/paused-*"):
    train(json.loads((folder / "config.json").read_text()), folder)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory, python):
    """For each case: a whole run, and a copy from every phase that another process has then finished."""
    root = tmp_path_factory.mktemp("contract")
    np.save(root / "t.npy", 0.7 * np.eye(10) + 0.3 * np.roll(np.eye(10), 1, axis=1))
    CASES["file"]["transition.path"] = root / "t.npy"
    for case, settings in CASES.items():
        trial, phases = trial_of(TINY | settings, root / case / "whole"), set()
        for row in trial.epochs():
            if row["phase"] not in phases or row["epoch"] == trial.config.train.warmup:
                phases.add(row["phase"])
                trial.save()
                shutil.copytree(trial.folder.path, root / case / f"paused-{row['epoch']}")
        train(TINY | settings, trial.folder.path)  # for its status
    finish(python("-c", RESUME_ALL, cwd=root))
    return root


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_losses_are_finite(runs, case):
    result = TrialFolder(runs / case / "whole").read()
    assert result.status == "completed" and len(result.rows) == 6
    assert all(math.isfinite(row["loss"]) for row in result.rows)


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_a_fresh_process_resumes_bit_for_bit_in_every_phase(runs, case):
    whole, resumed = runs / case / "whole", sorted((runs / case).glob("paused-*"))
    assert len(resumed) >= 3
    for folder in resumed:
        rows = TrialFolder(folder).read().rows
        assert timeless(rows) == timeless(TrialFolder(whole).read().rows)
        assert rows[0]["seconds"] == TrialFolder(whole).read().rows[0]["seconds"], "it started again"
        assert same_weights(weights_of(folder), weights_of(whole))


@pytest.mark.thorough
@pytest.mark.parametrize("case", CASES)
def test_clean_labels_change_no_weight_and_no_decision(runs, case, monkeypatch, tmp_path):
    def with_false_truth(*arguments):
        splits = split(*arguments)
        truth = splits.truth
        noise = truth.noise if case == "oracle" else replace(truth.noise, matrix=torch.eye(10), rate=0.9)
        test = replace(truth.test, labels=(truth.test.labels + 1) % 10)
        return replace(splits, truth=replace(truth, test=test, train_labels=(truth.train_labels + 1) % 10, noise=noise))

    monkeypatch.setattr("noisylab.data.store.split", with_false_truth)
    honest, deceived = TrialFolder(runs / case / "whole").read(), train(TINY | CASES[case], tmp_path)
    assert same_weights(weights_of(tmp_path), weights_of(runs / case / "whole"))
    assert [row["test_acc"] for row in deceived.rows] != [row["test_acc"] for row in honest.rows]
    assert [row["val_score"] for row in deceived.rows] == [row["val_score"] for row in honest.rows]
    if case == "corrected":
        assert honest.rows[-1]["val_score"] != honest.rows[-1]["val_acc"], "T corrected nothing"
    assert deceived.selected["epoch"] == honest.selected["epoch"]
    assert all(deceived.score(objective) == honest.score(objective) for objective in ("last", "last10", "best"))


@pytest.mark.parametrize("name", NAMES)
def test_the_invariant_of_its_specification(name):
    INVARIANTS[name](name)


@pytest.mark.thorough
@pytest.mark.parametrize("name", TRANSITIONS)
def test_t_is_a_matrix_of_probabilities(runs, name):
    trainer = trainer_for(CASES[name], epochs=5)
    matrix = trainer.method.transition(first_batch(trainer))
    assert matrix.shape in ((1, 10, 10), (64, 10, 10)) and (matrix >= 0).all()
    torch.testing.assert_close(matrix.sum(dim=2), torch.ones(matrix.shape[:2]))
    assert json.loads((runs / name / "whole" / "diagnostics.json").read_text())["selection"].keys() == {
        "resampled",
        "FINE",
        "MCD",
    }


@pytest.mark.parametrize("name", sorted(METHODS))
def test_only_those_who_ask_are_told_the_true_noise(name):
    assert trainer_for({"method.name": name}).method.task.true_noise is None
