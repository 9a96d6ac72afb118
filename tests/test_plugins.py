"""A researcher's own code: the tutorial, packages, metrics, provenance, and ordinary mistakes."""

import json
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import TINY, blocks, drive, finish, same_weights, timeless, trial_of, weights_of, write_tutorial
from typer.testing import CliRunner

import noisylab
from noisylab import InputError, load_plugins, load_trained, train
from noisylab.cli import app
from noisylab.methods import METHODS
from noisylab.mistakes import describe
from noisylab.transition import TRANSITIONS

COMMANDS = [
    shlex.split(line)[1:] for block in blocks("extending.md", "sh") for line in block.replace("\\\n", "").splitlines()
]
HEAD = """import numpy as np, torch, torch.nn.functional as F
from noisylab.data import DATASETS, NOISES, ClassNoise, DataSource, Noise
from noisylab.methods import METHODS, SingleNetwork, Utilization
from noisylab.metrics import METRICS, Metric
from noisylab.models import MODELS, Backbone
from noisylab.transition import TRANSITIONS, FixedTransition
"""
METHOD = """
@METHODS.register("mine")
class Mine(SingleNetwork):
    def __init__(self, options, task):
        super().__init__(options, task)
        {init}

    def loss(self, batch):{at_def}
        losses = F.cross_entropy(self(batch.x), batch.y, reduction="none")
        {step}
        return {result}
"""
MINE = TINY | {"method.name": "mine"}
HERE = "  # here"


def method(init="", step="", result="losses.mean()", at_def=""):
    return METHOD.format(init=init, step=step, result=result, at_def=at_def)


def load(text):
    Path("mine.py").write_text(HEAD + text)
    load_plugins(["mine.py"])


@pytest.mark.slow
def test_the_tutorial_runs_as_written(python, tmp_path):
    write_tutorial(tmp_path)
    for command in COMMANDS:
        finish(python("-m", "noisylab", *command, cwd=tmp_path), timeout=600)
    assert "neighbours" in finish(python("analyse.py", cwd=tmp_path))
    table = pd.read_csv("paper/table.csv", index_col="method")
    assert set(table.index) == {"recall", "CE", "GCE", "Co-teaching"} and table.shape == (4, 2)
    study = noisylab.load_study("results/compare")
    assert set(study.trials.status) <= {"completed", "pruned"}
    assert study.summary.kept_precision_mean.min() > 0.7  # 60% of the labels are right
    assert {"curves_kept.pdf", "curves_kept_precision.png"} <= {
        f.name for f in Path("results/compare/figures").iterdir()
    }


def test_data_sets_optimizers_schedules_and_estimators_plug_in_and_count_in_the_key():
    write_tutorial(".")
    result = CliRunner().invoke(app, COMMANDS[-1])
    assert result.exit_code == 0, result.output
    assert json.loads(Path("moons/test_classes.json").read_text())["lower"]["accuracy"] > 0.9
    settings = json.loads(Path("moons/config.json").read_text()) | {"train.epochs": 2, "train.warmup": 1}
    trainer = trial_of(settings, "a").trainer
    trainer.run()
    assert trainer.optimizers[0].defaults["alpha"] == 0.9
    assert trainer.optimizers[0].param_groups[0]["lr"] == pytest.approx(1e-3 * 0.1**0.5)

    space = {"plugins": ["more.py"], "base": TINY | {"optimizer.smoothing": 0.5}, "seeds": [0], "pruning": "none"}
    space["choices"] = {"train.optimizer": ["adam", "rmsprop"]}
    assert [entry.config.get("optimizer.smoothing") for entry in drive(space)[1]] == [None, 0.5]
    Path("more.py").write_text(Path("more.py").read_text().replace("parameters, train.lr", "parameters, train.lr / 2"))
    assert [entry.config["train.optimizer"] for entry in drive(space)[1]] == ["rmsprop"]


PACKAGE = {
    "lab/__init__.py": "from . import methods",
    "lab/methods.py": HEAD + "from .tools import SIGN\nimport lab.tools\n" + method(result="SIGN * losses.mean()"),
    "lab/tools.py": "SIGN = +1",
}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize("plugin", ["lab", "lab/", "lab/__init__.py", "lab/methods.py"])
def test_a_package_is_a_plugin_and_its_copy_reruns_a_trial_after_an_edit(plugin):
    write_files(PACKAGE)
    space = {"base": MINE, "seeds": [0], "pruning": "none"}
    schedule, (first,) = drive(space, plugins=[plugin])
    command = schedule.store.command(first)
    Path("lab/tools.py").write_text("SIGN = -1")
    schedule, (second,) = drive(space, plugins=[plugin])
    assert schedule.results[second.key].rows[-1]["loss"] < 0 and second.code.digest != first.code.digest
    with pytest.raises(InputError, match=f"has changed since .* is in .*code/{first.code.digest}"):
        load_trained(f"study/trials/{first.key}")
    assert load_trained(f"study/trials/{first.key}", changed_code=True) and load_trained(f"study/trials/{second.key}")

    METHODS.pop("mine")  # as in a new process
    assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    assert same_weights(weights_of(Path(f"rerun-{first.key}")), weights_of(Path("study/trials", first.key)))


def test_a_file_that_only_lies_in_a_package_runs_by_itself():
    write_files({"code/__init__.py": "raise SystemError", "code/mine.py": HEAD + method()})
    load_plugins(["code/mine.py"])
    assert "mine" in METHODS


def test_two_versions_of_a_method_differ_in_mlflow():
    from mlflow import MlflowClient

    for result in ("losses.mean()", "losses.sum()"):
        load(method(step="self.log('spread', losses.std())", result=result))
        drive({"base": MINE, "seeds": [0], "pruning": "none"})
        noisylab.sync("study")
    runs = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}").search_runs(["1"])
    assert {run.data.tags["noisylab.code"] for run in runs} == {path.name for path in Path("study/code").iterdir()}
    assert len({run.info.run_name for run in runs}) == 2 and all(run.data.metrics["spread"] > 0 for run in runs)


def test_provenance_names_the_versions_the_machine_and_the_commit():
    def git(*words):
        return subprocess.check_output(["git", "-c", "user.name=t", "-c", "user.email=t", *words], text=True).strip()

    def recorded(folder):
        train(MINE, folder)
        return json.loads(Path(folder, "provenance.json").read_text())

    load(method())
    git("init", "-q"), git("add", "mine.py"), git("commit", "-qm", "A method")
    first = recorded("first")
    assert (first["noisylab"], first["torch"]) == (noisylab.__version__, torch.__version__)
    assert first["device"].startswith("cpu: ") and first["precision"] == "float32"
    assert first["commit"] == git("rev-parse", "HEAD")
    assert Path("first/code", first["code"], "mine.py").read_text() == Path("mine.py").read_text()
    load(method(result="losses.sum()"))
    assert recorded("second")["commit"] == first["commit"] + "-dirty"
    assert CliRunner().invoke(app, ["--version"]).output == f"noisylab {noisylab.__version__}\n"


def test_a_logged_number_is_the_mean_over_the_epoch_and_survives_a_resume():
    step = "self.log('label', batch.y); self.log('one/step', 1.0); self.log('none', losses[:0]); print('step')"
    load(method(step=step) + "    def prepare(self, loop): self.log('prepared', 3)\n")
    trial = trial_of(MINE, "whole")
    rows = list(trial.epochs())
    assert "label" not in rows[1] and [row.get("prepared") for row in rows[:3]] == [None, 3, None]
    assert rows[-1]["label"] == pytest.approx(trial.trainer.examples.labels.double().mean().item())
    assert rows[-1]["one/step"] == 1 and "none" not in rows[-1]

    def interrupt(row):
        if row["epoch"] == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(MINE, "resumed", interrupt)
    assert timeless(train(MINE, "resumed").rows) == timeless(rows)
    assert Path("resumed/output.txt").read_text() == "step\n" * 12


METRIC = """
@METRICS.register("wrong")
class Wrong(Metric):
    def measure(self, method, truth):{at_def}
        {body}
        return (truth.train.labels != truth.clean).float(){end}
"""


def test_a_metric_sees_the_clean_labels_and_steers_nothing():
    load(METRIC.format(at_def="", body="torch.rand(9); method(next(truth.test.in_order()).x)", end=".mean()"))
    settings = TINY | {"method.name": "rent"}
    measured, plain = train(settings | {"train.metrics": ["Wrong"]}, "a"), train(settings, "b")
    assert all(0.2 < row.pop("wrong") < 0.4 for row in measured.rows)
    assert timeless(measured.rows) == timeless(plain.rows) and same_weights(
        weights_of(Path("a")), weights_of(Path("b"))
    )


@pytest.mark.parametrize("name", sorted(set(TRANSITIONS) - {"file"}))
def test_per_example_state_works_with_every_estimator(name):
    load("""
@METHODS.register("mine")
class Mine(Utilization):
    def __init__(self, options, task, *estimator):
        super().__init__(options, task, *estimator)
        self.register_buffer("seen", torch.zeros(len(task.labels)))

    def loss(self, batch):
        self.seen[batch.ids] += 1
        observed = self(batch.x).softmax(dim=1)[:, None] @ self.transition(batch).detach()
        return F.nll_loss(observed.squeeze(1).clamp_min(1e-9).log(), batch.y)
""")
    assert train(MINE | {"transition.name": name}, "trial").status == "completed"
    assert (weights_of(Path("trial"))["seen"] == TINY["train.epochs"]).all()


BANK = """
class Bank(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.values = torch.zeros(200)

    def add(self, ids):
        self.values[ids] += 1  # here
"""
PART = "\n@{}.register('mine')\nclass Part({}):\n    {}\n    def {}:  # here\n        return {}\n"
OWN_METRIC = {"train.metrics": "wrong"}
# The plugin, what chooses it, and what the message says. It must also name the line that is marked.
MISTAKES = {
    "a loss per example": (method(result="losses", at_def=HERE), MINE, r"one number, but is the shape \[64\]"),
    "no loss": (method(result="None", at_def=HERE), MINE, "but is a NoneType"),
    "a wrong shape": (method(step="losses @ batch.x" + HERE), MINE, "RuntimeError"),
    "a missing import": (method(step="math.sqrt(2)" + HERE), MINE, "NameError"),
    "a missing library": ("import no_such_library" + HERE, MINE, "No module named 'no_such_library'"),
    "bad syntax": ("def (:" + HERE, MINE, "SyntaxError"),
    "a plain tensor": (method("self.seen = torch.zeros(200)", "self.seen[batch.ids] += 1" + HERE), MINE, "self.seen"),
    "a plain array": (method("self.seen = np.zeros(200)", "self.seen[batch.ids] += 1" + HERE), MINE, "self.seen"),
    "a counter": (method("self.steps = 0", "self.steps += 1" + HERE), MINE, r"register_buffer\('steps'"),
    "a list": (method("self.history = []", "self.history.append(1)" + HERE), MINE, "self.history"),
    "a lazy attribute": (
        method(step="self.mean = torch.lerp(getattr(self, 'mean', losses.mean()), losses.mean(), 0.1).detach()" + HERE),
        MINE,
        "self.mean",
    ),
    "state in a helper": (BANK + method("self.bank = Bank()", "self.bank.add(batch.ids)"), MINE, "self.values"),
    "state from prepare": (
        method(step="losses = losses * self.scale" + HERE) + "    def prepare(self, loop): self.scale = 2\n",
        MINE,
        "self.scale",
    ),
    "a gradient in a buffer": (
        method("self.register_buffer('last', torch.zeros(200))", "self.last[batch.ids] = losses", at_def=HERE),
        MINE,
        r"buffer last .* `values.detach\(\)`",
    ),
    "a bare stream": (method() + f"    def plan(self, loop):{HERE}\n        return torch.arange(9)", MINE, "ids"),
    "too few logits": (
        method() + f"    def forward(self, x):{HERE}\n        return self.net(x).repeat(1, 2)",
        MINE,
        "20",
    ),
    "a name of ours": (method(step="self.log('val_score', 1)" + HERE), MINE, "Choose another name"),
    "a body's width": (
        PART.format("MODELS", "Backbone", "", "body(self, shape, compute)", "torch.nn.Flatten(), 7"),
        {"model.name": "mine", "validation.score": "plain"},
        r"not \[batch, 7\]",
    ),
    "a transposed T": (
        PART.format("NOISES", "ClassNoise", "", "matrix(self, info)", "np.eye(10)[[0] * 10].T"),
        {"noise.kind": "mine"},
        "sum to 1",
    ),
    "labels out of range": (
        PART.format("NOISES", "Noise", "", "corrupt(self, dataset, ids, rng)", "ids, np.eye(10)"),
        {"noise.kind": "mine"},
        "from 0 to 9",
    ),
    "a vector for T": (
        PART.format("TRANSITIONS", "FixedTransition", "", "compute(self, loop, net)", "torch.ones(10) / 10"),
        TINY | {"method.name": "fl", "transition.name": "mine"},
        r"not \[10, 10\]",
    ),
    "rows for images": (
        PART.format("DATASETS", "DataSource", "classes = 2", "read(self, root, train)", "np.eye(9), [0] * 9"),
        {"data.name": "mine"},
        "vectors = True",
    ),
    "a metric per example": (METRIC.format(at_def=HERE, body="", end=""), TINY | OWN_METRIC, "one number"),
    "a metric that mends labels": (
        METRIC.format(at_def=HERE, body="truth.train.labels.copy_(truth.clean)", end=".mean()"),
        TINY | OWN_METRIC,
        "has changed the method or the data",
    ),
    "a metric that tells the method": (
        METRIC.format(at_def="", body="method.clean = truth.clean", end=".mean()")
        + method(step="losses = losses * (batch.y == self.clean[batch.ids])" + HERE),
        MINE | OWN_METRIC,
        "self.clean carries state",
    ),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_named_at_the_users_line(case):
    text, settings, message = MISTAKES[case]
    line = next(number for number, code in enumerate((HEAD + text).splitlines(), 1) if code.endswith(HERE))
    with pytest.raises(Exception, match=None if message.endswith("Error") else message) as caught:
        load(text)
        train(settings, "trial")
    reason = str(caught.value) if isinstance(caught.value, InputError) else describe(caught.value)
    assert f"{Path('mine.py').absolute()}, line {line}: " in reason
    assert not message.endswith("Error") or message in reason


def test_attributes_that_carry_nothing_over_are_left_alone():
    init = "self.table = torch.ones(10); self.weights = list(self.parameters()); self.f = lambda x: x; self.cut = None"
    step = "self.last = losses.detach(); losses = self.f(losses * self.table[batch.y]).clamp_max(self.cut)"
    plan = "    def plan(self, loop): __import__('copy').deepcopy(self); self.cut = len(self.weights) + loop.epoch\n"
    load(method(init, step) + plan)
    assert train(MINE, "trial").status == "completed"
