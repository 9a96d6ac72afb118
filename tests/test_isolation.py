"""A caller's settings do not reach our results, and its process and files stay as they were."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, finish, resolve, same_weights, sets, timeless, weights_of
from study_checks import wait_until

from noisylab import InputError, save_data, train
from noisylab.methods import METHODS
from noisylab.storage.trial_folder import FILES
from noisylab.training.hardware import choose_threads

RANDOM = TINY | {"method.name": "dws", "method.sigma": 0.1}


@contextlib.contextmanager
def changed(get, put, value):
    before = get()
    put(value)
    try:
        yield
    finally:
        put(before)


CALLERS = {
    "no_grad": torch.no_grad,
    "inference_mode": torch.inference_mode,
    "float64": lambda: changed(torch.get_default_dtype, torch.set_default_dtype, torch.float64),
    "autocast": lambda: torch.autocast("cpu"),
    "threads": lambda: changed(torch.get_num_threads, torch.set_num_threads, 2),
    "another device": lambda: torch.device("meta"),
    "coarse products": lambda: changed(
        torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "medium"
    ),
}


def torch_state():
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
    defaults = torch.get_default_dtype(), torch.get_default_device(), torch.get_num_threads()
    return modes, defaults, torch.backends.mkldnn.matmul.fp32_precision


@pytest.mark.parametrize("case", CALLERS)
def test_the_callers_torch_settings_change_nothing_and_stay(case):
    usual = train(RANDOM, "usual")
    with CALLERS[case]():
        states = [torch_state()]
        found = train(RANDOM, "found", lambda _: states.append(torch_state()))
        assert {*states, torch_state()} == {states[0]}
    assert timeless(found.rows) == timeless(usual.rows)
    assert same_weights(weights_of(Path("found")), weights_of(Path("usual")))


def test_trials_in_threads_are_the_trials_in_turn():
    def rows(seed, folder):
        return timeless(train(RANDOM | {"seed": seed, "train.epochs": 12}, f"{folder}{seed}").rows)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(rows, range(3), ["thread"] * 3)) == [rows(seed, "alone") for seed in range(3)]


GUEST = """
import logging, os, signal, sys, tempfile
import numpy as np, torch, optuna
import torch.distributed.nn  # in torch 2.9 it holds a temporary folder until the exit, and every optimizer imports it

def state():
    loggers = {name: logging.getLogger(name).level for name in ("", "optuna", "mlflow", "alembic", "transformers")}
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1
    return {
        "environment": dict(os.environ), "path": list(sys.path), "finders": list(sys.meta_path)[:1],
        "hook": sys.excepthook, "levels": loggers,
        "log handlers": list(logging.root.handlers), "threads": torch.get_num_threads(),
        "gradients": torch.is_grad_enabled(), "random": torch.get_rng_state().tolist(),
        "signals": [signal.getsignal(number) for number in numbers],
        "mask": signal.pthread_sigmask(signal.SIG_BLOCK, []), "temporary files": os.listdir(tempfile.gettempdir()),
    }

torch.set_grad_enabled(False), torch.set_num_threads(2), torch.set_default_dtype(torch.float64)
before, made = state(), []
sys.addaudithook(lambda event, details: event == "tempfile.mkdtemp" and made.append(details[0]))
import noisylab
from noisylab.training.hardware import choose_threads
from sklearn.datasets import load_digits

def check(what):
    assert not (changed := {k: (before[k], v) for k, v in state().items() if before[k] != v}), (what, changed)

before["environment"] = dict(os.environ)  # scikit-learn's import is this program's own
noisylab.train({tiny}, "trial")
check("train")
x, y = load_digits(return_X_y=True)
names = np.array(["cat", "Dog", "10", "9", "e", "F", "g", "H", "i", "J"])
model = noisylab.Classifier(time_budget=200, settings={quick}, out="fit")  # long enough to start Ray
model.fit(x[:400], names[y[:400]])
check("fit")
assert model.classes_.tolist() == np.unique(names).tolist() == list(model.transition_matrix_)
assert (model.classes_[model.predict_proba(x[:400]).argmax(axis=1)] == names[y[:400]]).mean() > 0.9
assert model.label_issues_.is_issue.sum() < 20
noisylab.sync("fit/study"), noisylab.report("fit/study"), noisylab.load_trained("trial")
check("the rest")
assert [os.path.exists(folder) for folder in made if folder.startswith("/tmp/noisylab-")] == [False]
assert logging.getLogger("ray").level == logging.INFO
try:
    signal.raise_signal(signal.SIGINT)
except KeyboardInterrupt:
    print("Ctrl-C works", flush=True)
signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.slow
def test_calls_leave_the_process_as_they_found_it_even_with_a_long_temporary_folder(python, tmp_path):
    quick = {"search.trials": 1, "search.finalists": 1, "seed": 0, "method.name": "ce"}
    (temporary := tmp_path / ("long" * 13)).mkdir()
    program = GUEST.replace("{tiny}", repr(TINY)).replace("{quick}", repr(quick))
    output = finish(python("-c", program, cwd=tmp_path, TMPDIR=str(temporary)), expected=-signal.SIGTERM)
    assert output.endswith("Ctrl-C works\n")


def test_an_interruption_within_an_epoch_keeps_the_last_whole_one(monkeypatch):
    whole, steps = train(RANDOM, "whole"), iter(range(100))
    risk = METHODS["dws"].risk

    def interrupting(*arguments):
        if next(steps) == 4:  # the second step of the fourth epoch
            raise KeyboardInterrupt
        return risk(*arguments)

    monkeypatch.setattr(METHODS["dws"], "risk", interrupting)
    with pytest.raises(KeyboardInterrupt):
        train(RANDOM, "cut")
    epochs = []
    assert timeless(train(RANDOM, "cut", lambda row: epochs.append(row["epoch"])).rows) == timeless(whole.rows)
    assert epochs == [4, 5, 6] and same_weights(weights_of(Path("cut")), weights_of(Path("whole")))


@pytest.mark.thorough
@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_to_train_saves_its_epochs(number, code, python, tmp_path):
    process = python("-m", "noisylab", "train", "--out", "t", *sets(TINY | {"train.epochs": 9999}), cwd=tmp_path)
    wait_until(Path("t/metrics.jsonl").exists)
    process.send_signal(number)
    output = finish(process, expected=code)
    assert "Run the same command again" in output
    assert torch.load("t/checkpoint.pt")["finished"] >= output.count("epoch ") > 0


@pytest.mark.parametrize("name", FILES)
def test_train_takes_no_folder_with_someones_own_file(name):
    Path(name).write_text(text := json.dumps({"key": "mine", "status": "good"}))
    with pytest.raises(InputError, match=f"holds {name}, which noisylab would overwrite"):
        train(TINY, ".")
    assert [path.name for path in Path().iterdir()] == [name] and Path(name).read_text() == text


def test_saved_data_replaces_no_file():
    Path("data.npz").write_text("mine")
    paths = [save_data(np.eye(3) * scale, [0, 1, 0], folder=".") for scale in (1, 1, 2)]
    assert paths[0] == paths[1] != paths[2] and Path("data.npz").read_text() == "mine"
    assert np.load(paths[0])["X"].max() == 1


def test_a_file_uri_is_a_folder(tmp_path):
    train(TINY, (tmp_path / "a b").as_uri())
    assert (tmp_path / "a b" / "checkpoint.pt").exists()


@pytest.mark.parametrize(
    ("settings", "load", "threads"),
    [
        ({"model.name": "mlp"}, [0, 0, 0, 0], 1),
        ({"model.name": "cnn"}, [0, 0, 0, 0], 4),
        ({"model.name": "cnn"}, [100, 90, 100, 0], 1),
        ({"model.name": "cnn", "train.threads": 3}, [100, 100, 100, 100], 3),
    ],
)
def test_threads_follow_the_work_and_the_idle_cores(settings, load, threads, monkeypatch):
    monkeypatch.setattr("noisylab.isolation.default_threads", lambda: 4)
    monkeypatch.setattr("psutil.cpu_percent", lambda *_, **__: load)
    assert choose_threads(resolve(settings)) == threads
