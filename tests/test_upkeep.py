"""Living with a study: more epochs, its status, its data frames, tidying up, and its cost beforehand."""

import json
import os
import re
import signal
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import TINY, drive, finish, resolve, same_weights, sets, timeless, trainer_for, weights_of
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score, recall_score
from study_checks import wait_until
from typer.testing import CliRunner

import noisylab
from noisylab import InputError, Study, train
from noisylab.cli import app
from noisylab.data import DataStore
from noisylab.methods import METHODS
from noisylab.storage.heartbeat import FILE, Heartbeat
from noisylab.transition import TRANSITIONS

SPACE = {"base": TINY, "choices": {"method.name": ["ce", "rent", "coteaching"]}, "seeds": [0, 1], "pruning": "none"}
CASES = {name: {"method.name": name} for name in METHODS}
CASES |= {name: {"method.name": "rent", "transition.name": name} for name in set(TRANSITIONS) - {"file"}}
CASES |= {key: {key: value} for key, value in {"train.schedule": "cosine", "train.average": 0.5}.items()}
CASES |= {"rising": {"train.lr_warmup": 0.5}, "sgd": {"train.optimizer": "sgd", "train.nesterov": True}}


def cli(*words):
    result = CliRunner().invoke(app, list(words))
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.thorough
@pytest.mark.parametrize("case", sorted(CASES))
def test_more_epochs_give_the_longer_runs_result_or_are_refused(case):
    settings = TINY | CASES[case] | {"train.diagnostics": False}
    short = train(settings | {"train.epochs": 2}, "grown")
    try:
        grown = train(settings, "grown")
    except InputError as error:
        assert "a longer run would differ" in str(error) and case not in ("ce", "fl", "rw", "dws", "rent", "gce", "sgd")
        assert train(settings | {"train.epochs": 2}, "grown") == short
        return
    assert grown.rows[:4] == short.rows and timeless(grown.rows) == timeless(train(settings, "long").rows)
    assert same_weights(weights_of(Path("grown")), weights_of(Path("long")))


def test_a_study_extends_the_trials_that_it_can(capsys):
    def seconds(schedule, entry):
        return [row["seconds"] for row in schedule.results[entry.key].rows[:6]]

    short, before = drive(SPACE)
    Study(SPACE).dry_run(settings={"train.epochs": 7}, out="study")
    assert re.search(r"4 to extend, 2 to run.*at most 30 still", capsys.readouterr().out, re.DOTALL)
    grown, after = drive(SPACE, {"train.epochs": 7})
    assert [seconds(short, a) == seconds(grown, b) for a, b in zip(before, after, strict=True)] == [1, 1, 1, 1, 0, 0]
    fresh, _ = drive(SPACE, {"train.epochs": 7}, folder="fresh")
    assert all(timeless(result.rows) == timeless(grown.results[key].rows) for key, result in fresh.results.items())


def test_the_optimizers_state_is_kept_only_where_it_can_serve():
    def size(folder, **settings):
        train(TINY | {"model.width": 256} | settings, folder)
        return Path(folder, "checkpoint.pt").stat().st_size

    lean = size("lean", **{"train.extendable": False})
    assert size("kept") == pytest.approx(3 * lean, rel=0.05)
    assert size("cosine", **{"train.schedule": "cosine"}) == pytest.approx(lean, rel=0.01)
    with pytest.raises(InputError, match="optimizer's state was not kept"):
        train(TINY | {"model.width": 256, "train.epochs": 9}, "lean")


def test_the_rate_rises_step_by_step_and_then_follows_its_schedule():
    trainer, rates = trainer_for({"train.lr_warmup": 0.5, "train.schedule": "step", "train.drop": 0.5}), []
    trainer.optimizers[0].register_step_pre_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"]))
    trainer.run()
    assert rates == pytest.approx([0.01 * step / 9 for step in range(1, 10)] + [0.01] * 3 + [0.001] * 6)


def test_adamw_and_nesterov_are_torchs():
    assert type(trainer_for({"train.optimizer": "AdamW"}).optimizers[0]) is torch.optim.AdamW
    assert trainer_for({"train.optimizer": "sgd", "train.nesterov": True}).optimizers[0].defaults["nesterov"]
    with pytest.raises(InputError, match=r"needs train\.optimizer=sgd"):
        resolve({"train.nesterov": True})


def test_f1_and_the_classes_agree_with_scikit_learn_on_the_stored_predictions():
    last = train(TINY | {"data.imbalance": 20}, "trial").rows[-1]
    found, classes = pd.read_csv("trial/test_predictions.csv"), json.loads(Path("trial/test_classes.json").read_text())
    assert (found.label == DataStore().load(resolve({}).data.ref).test_labels[found.row]).all()
    assert (found.label == found.predicted).mean() == pytest.approx(last["test_acc"]) and len(found) == 100
    assert f1_score(found.label, found.predicted, average="macro") == pytest.approx(last["test_f1"])
    recalls = recall_score(found.label, found.predicted, average=None)
    assert [classes[str(name)]["accuracy"] for name in load_digits().target_names] == pytest.approx(recalls)


def test_a_study_loads_as_data_frames():
    drive(SPACE)
    noisylab.report("study")
    study = noisylab.load_study("study")
    assert study.trials.test_f1.tolist() == pytest.approx(pd.read_csv("study/trials.csv").test_f1.tolist())
    assert len(study.summary) == 3 and len(study.curves) == 6 * 6 and len(study.classes) == 6 * 10
    last = study.curves.query("epoch == 6").groupby("method.name", sort=False).test_acc.mean()
    assert last.tolist() == pytest.approx(study.summary.test_acc_mean.tolist())


def test_freeing_keeps_the_results_the_winners_and_the_unfinished():
    drive(SPACE)
    before = noisylab.load_study("study").trials
    unfinished = before.key[~before.picked].iloc[0]
    status = Path("study/trials", unfinished, "status.json")
    status.write_text(status.read_text().replace("completed", "unfinished"))

    def kept():
        return {path.parent.name for path in Path("study").glob("trials/*/checkpoint.pt")}

    assert re.fullmatch(r"Freed \d+ kB.\n", cli("free", "study")) and kept() == {unfinished, *before.key[before.picked]}
    cli("free", "study", "--winners")
    assert kept() == {unfinished} and [entry.key for entry in drive(SPACE)[1]] == [unfinished]
    assert len(drive(SPACE, {"train.epochs": 5})[1]) == 6


def test_dropped_trials_leave_the_folder_the_report_and_mlflow_and_run_again():
    import mlflow

    def stored_trials():
        return len(list(Path("study/trials").iterdir()))

    drive(SPACE, {"seed": [0, 1, 2]})
    drive(SPACE)
    stored = json.loads(Path("study/study.json").read_text())
    Path("study/study.json").write_text(json.dumps(stored | {"mlflow": "a link"}))  # as a run on Ray leaves it
    assert noisylab.sync("study") == 6
    assert "to drop: 3" in cli("drop", "study", "--outside", "--dry-run") and stored_trials() == 9
    assert "dropped: 1" in cli("drop", "study", "--outside", "--where", "method.name=CE")
    assert "dropped: 3" in cli("drop", "study", "--where", "method.name=rent")
    assert stored_trials() == 5 and "rent" not in set(pd.read_csv("study/trials.csv")["method.name"])
    runs = mlflow.MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}").search_runs(["1"])
    assert sorted(run.data.params["method.name"] for run in runs) == ["ce", "ce", "coteaching", "coteaching"]
    assert runs[0].data.tags["noisylab.version"] == noisylab.__version__ and "test_f1_last10" in runs[0].data.metrics
    assert [entry.config["method.name"] for entry in drive(SPACE)[1]] == ["rent"] * 2
    for wrong, message in (
        ({}, "Say which"),
        ({"where": {"methd.name": "ce"}}, "Did you"),
        ({"keys": ".."}, "no trial"),
    ):
        with pytest.raises(InputError, match=message):
            noisylab.drop("study", **wrong)


def test_a_setting_that_has_lost_a_seed_cannot_win():
    drive(SPACE)
    trials = noisylab.load_study("study").trials
    noisylab.drop("study", trials.key[trials.picked].iloc[0])
    assert noisylab.load_study("study").summary.query("picked").seeds_finished.tolist() == [2]
    assert noisylab.status("study").counts == {"completed": 5, "unfinished": 1}


def test_a_search_can_lose_any_of_its_trials():
    search = {"base": TINY, "choices": {"train.lr": "search"}, "search": {"trials": 3, "finalists": 1}, "seeds": [0]}
    _, ran = drive(search)
    assert noisylab.drop("study", ran[0].key) == [ran[0].key]
    assert len(noisylab.drop("study", where={"seed": [0, 1000]})) == 3 and noisylab.status("study").state == "stopped"
    assert [entry.key for entry in drive(search)[1]] == [entry.key for entry in ran]


@pytest.mark.slow
def test_status_tells_running_from_dead_from_finished(python, tmp_path):
    command = ["-m", "studies.alpha_sweep", "--out", "study", *sets({"train.epochs": 3000, "seed": 0})]
    driver = python(*command, *sets({"method.name": "dws", "method.alpha": "1,2,3"}), cwd=tmp_path)
    try:
        wait_until(lambda: Path("study", FILE).exists() and noisylab.status("study").seconds_left, 120)
        wait_until(lambda: noisylab.status("study").running, 30)
        shown = finish(python("-X", "importtime", "-m", "noisylab", "status", "study", cwd=tmp_path))
        assert f"running, as process {driver.pid}" in shown and " torch\n" not in shown
        assert re.search(r"\d running, \d waiting\n +epoch \d+ of 3003  dws.*\nLeft    about \d+", shown, re.DOTALL)
        with pytest.raises(InputError, match="Another process"):
            noisylab.free("study")
    finally:
        os.killpg(driver.pid, signal.SIGKILL)
        driver.wait()
    assert "dead: process" in cli("status", "study") and noisylab.status("study").counts == {"unfinished": 3}

    drive(SPACE, limit=2, folder="other")
    assert "stopped, with work left" in cli("status", "other")
    drive(SPACE, folder="other")
    assert "finished\nTrials  6 completed" in cli("status", "other")


@pytest.mark.parametrize(("age", "alive"), [(5, True), (500, False)])
def test_a_driver_on_another_machine_is_judged_by_its_silence(age, alive):
    assert Heartbeat(host="elsewhere", at=Heartbeat().at - age).is_alive == alive


def test_a_dry_run_foretells_the_disk(capsys):
    space = SPACE | {"base": TINY | {"model.width": 512}}
    Study(space).dry_run()
    promised = float(re.search(r"Disk    about ([\d.]+) MB", capsys.readouterr().out)[1])
    drive(space)
    noisylab.report("study")
    assert sum(path.stat().st_size for path in Path("study").rglob("*")) / 1e6 == pytest.approx(promised, rel=0.1)
