"""Whole studies through the command line, on real Ray, Optuna and MLflow."""

import html
import ipaddress
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest
from helpers import finish, same_weights, sets, weights_of
from mlflow import MlflowClient
from study_checks import assert_mirrored, finished_rows, runs_in, trials_of, wait_until
from typer.testing import CliRunner

from noisylab.cli import app
from noisylab.storage.lease import sole_driver

SWEEP = {
    "train.optimizer": "sgd",
    "train.lr": "0.05,1e9",
    "method.alpha": "0.1,1000",
    "seed": "0,1",
    "train.epochs": 12,
}
COMMAND = ["-m", "studies.alpha_sweep", "--out", "study", *sets(SWEEP)]


def addresses_of(process):
    """Both ends of every socket that the process and its descendants hold."""
    found = set()
    with suppress(psutil.Error):
        for member in (driver := psutil.Process(process.pid), *driver.children(recursive=True)):
            found |= {end.ip for link in member.net_connections("inet") for end in (link.laddr, link.raddr) if end}
    return found


@pytest.fixture(scope="module")
def sweep(tmp_path_factory, python):
    home, addresses = tmp_path_factory.mktemp("sweep"), set()
    process = python(*COMMAND, cwd=home)
    wait_until(lambda: addresses.update(addresses_of(process)) or process.poll() is not None, 240)
    return home, finish(process), addresses


def test_broken_trials_stop_in_their_first_third_and_healthy_ones_complete(sweep):
    trials = trials_of(sweep[0] / "study")
    healthy, broken = trials[trials["train.lr"] < 1], trials[trials["train.lr"] > 1]
    assert len(healthy) == len(broken) == 8
    assert (healthy.status == "completed").all() and (healthy.epochs == 12).all() and (healthy.test_acc > 0.5).all()
    assert (
        broken.status.isin(["diverged", "pruned"]).all() and (broken.epochs <= 4).all() and broken.reason.notna().all()
    )


def test_failed_seeds_are_counted_and_shown(sweep):
    home, output, _ = sweep
    summary = pd.read_csv(home / "study" / "summary.csv").groupby("train.lr")
    assert summary.seeds_finished.sum().tolist() == [8, 0] and summary.seeds_failed.sum().tolist() == [0, 8]
    assert "0 of 2 (2 failed)" in output and "0 of 2 (2 failed)" in (home / "study" / "report.html").read_text()
    assert all(words in output for words in ("embedded", "mlflow.db", "report.html", "noisylab ui"))


def test_mlflow_mirrors_the_folder(sweep):
    uri = f"sqlite:///{sweep[0]}/mlflow.db"
    runs = {run.info.run_name: run for run in assert_mirrored(sweep[0] / "study", uri)}
    run = runs["dws alpha=1000 lr=0.05 | symmetric 0.5 | seed 1"]
    assert (run.data.params["method.alpha"], run.data.metrics["method.alpha"]) == ("1000.0", 1000)
    files = {file.path for run in runs.values() for file in MlflowClient(uri).list_artifacts(run.info.run_id)}
    assert {"report.html", "trials.csv", "summary.csv"} <= files


def test_a_local_study_stays_on_loopback_and_leaves_the_home_alone(sweep):
    home, _, addresses = sweep
    plain = [ipaddress.ip_address(address.removeprefix("::ffff:")) for address in addresses]
    assert plain and all(address.is_loopback for address in plain), addresses
    assert not list((home / "home").glob("*ray*")) and not list((home / "home").glob(".ray*"))


def test_the_same_command_again_runs_nothing(sweep, monkeypatch):
    home, before = sweep[0], finished_rows(sweep[0] / "study")
    monkeypatch.chdir(home)
    again = CliRunner().invoke(app, ["study", "alpha_sweep", *COMMAND[2:]])
    assert again.exit_code == 0 and "16 trials done" in again.output and "Ray " not in again.output
    assert finished_rows(home / "study") == before
    assert_mirrored(home / "study", f"sqlite:///{home}/mlflow.db")
    more = CliRunner().invoke(app, ["study", "alpha_sweep", *COMMAND[2:], "--set", "seed=0,1,2", "--dry-run"])
    assert "8 completed" in more.output and "8 to run" in more.output and "at most 120 still to run" in more.output


def test_the_reports_command_reruns_a_trial_bit_for_bit(sweep):
    study = sweep[0] / "study"
    command = re.search(
        r'<code class="command">noisylab (train --out rerun-(\w+).*?)</code>', (study / "report.html").read_text()
    )
    key = command[2]
    assert trials_of(study).picked[key]
    assert CliRunner().invoke(app, shlex.split(html.unescape(command[1]))).exit_code == 0
    assert same_weights(weights_of(Path(f"rerun-{key}")), weights_of(study / "trials" / key))


def test_a_second_driver_and_another_study_are_refused(sweep):
    study = sweep[0] / "study"
    with sole_driver(study):
        second = CliRunner().invoke(app, ["study", "alpha_sweep", "--out", str(study)])
    other = CliRunner().invoke(app, ["study", "sigma_sweep", "--out", str(study)])
    assert second.exit_code == other.exit_code == 2
    assert "Another process" in second.output and "holds the study alpha_sweep" in other.output


SEARCH = """
plugins: [example_plugin.py, code/broken.py]
base: {data.train_size: 600, data.val_fraction: 0.3, transition.name: confusion, train.epochs: 10, train.warmup: 1}
conditions: {noise.kind: mine, noise.rate: 0.3}
choices:
  method.name: [tempered, dws]
  method.temperature: search
  method.alpha: {low: 0.1, high: 10, log: true}
  train.lr: {low: 1e-5, high: 1e-2, log: true}
search:
  finalists: 1
  start: {method.name: tempered, method.temperature: 1, train.lr: 0.003}
  baselines: {method.name: fragile}
seeds: [0, 1]
"""
# The workers' path has neither of the two files that this one imports.
FRAGILE = """
from home_checks import is_mended
from noisylab.data import NOISES
from noisylab.methods import METHODS, SingleNetwork

@METHODS.register("fragile")
class Fragile(SingleNetwork):
    def loss(self, batch):
        from late.messages import COMPLAINT

        assert is_mended(), COMPLAINT
        return self.warmup_loss(batch)

@NOISES.register("mine")
class Mine(NOISES["symmetric"]):
    pass
"""
HELPERS = {
    "home_checks.py": "from pathlib import Path\nis_mended = lambda: (Path.home() / 'mended').exists()",
    "late/messages.py": "COMPLAINT = 'not mended yet'",
}


@pytest.mark.slow
def test_a_search_with_users_own_code_goes_on_with_its_history_and_rungs(tmp_path, python):
    shutil.copy(Path(__file__).with_name("example_plugin.py"), tmp_path)
    (tmp_path / "code" / "late").mkdir(parents=True)
    for name, text in (HELPERS | {"broken.py": FRAGILE}).items():
        (tmp_path / "code" / name).write_text(text)
    (tmp_path / "mine.yaml").write_text(SEARCH)
    command, study = ["-m", "noisylab", "study", "mine.yaml", "--set"], tmp_path / "results" / "mine"

    assert "not mended yet" in finish(python(*command, "search.trials=8", cwd=tmp_path), expected=1)
    first, rows = trials_of(study), finished_rows(study)
    assert first[first.status == "error"]["method.name"].tolist() == ["fragile"] * 2, "an error fails that trial alone"
    assert first[first.role == "search"].iloc[0][["method.temperature", "train.lr"]].tolist() == [1, 0.003]

    (tmp_path / "home" / "mended").touch()  # and trials see the user's home, not Ray's
    finish(python(*command, "search.trials=14", cwd=tmp_path))
    trials = trials_of(study)
    searched, reruns = trials[trials.role == "search"], trials[trials.role == "rerun"]
    assert len(searched) == 14 and searched.index[:8].tolist() == first[first.role == "search"].index.tolist()
    assert rows.items() <= finished_rows(study).items()
    assert set(searched.seed) == {1000} and sorted(reruns.seed) == [0, 0, 1, 1]
    assert (
        searched[searched.status == "completed"].objective.idxmax()
        in searched[searched["train.lr"].isin(reruns["train.lr"])].index
    )
    assert searched["method.alpha"].isna().tolist() == (searched["method.name"] == "tempered").tolist()

    history = optuna.load_study(study_name=None, storage=f"sqlite:///{study}/optuna.db").trials
    states = {"completed": "COMPLETE", "pruned": "PRUNED", "diverged": "FAIL"}
    assert [trial.state.name for trial in history] == searched.status.map(states).tolist()
    assert searched.reason.str.contains("ranked low").any()
    keys = [run.data.tags["noisylab.key"] for run in runs_in(MlflowClient(f"sqlite:///{tmp_path}/mlflow.db"))]
    assert len(keys) == len(set(keys)) and set(keys) >= set(trials.index)
