"""Studies that are hurt at seeded random moments, and then run again with the same command."""

import errno
import json
import os
import random
import shutil
import signal
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch
from helpers import TINY, finish, free_port, sets
from study_checks import assert_mirrored, assert_same_trials, finished_rows, trials_of, wait_until
from typer.testing import CliRunner

from noisylab import train
from noisylab.cli import app

FREQUENT_SAVES = {"train.checkpoint_seconds": 0.05}  # so that trials are resumed, not only restarted
SIGNALS = {"ctrl-c": signal.SIGINT, "term": signal.SIGTERM, "hang-up": signal.SIGHUP}
CORRECTED = {"validation.score": "corrected"}  # the default, for which trials share a matrix
SPACE = {
    "base": TINY | {"train.epochs": 40, "method.name": "dws", "train.diagnostics": False} | CORRECTED | FREQUENT_SAVES,
    "choices": {"method.alpha": [0.1, 0.3, 1, 3, 10, 30, 100, 300]},
    "seeds": [0, 1, 2],
}


class Lab:
    """A folder with a space, and optionally an MLflow server that can be stopped."""

    def __init__(self, home, python, served=False):
        self.home, self.python, self.study = home, python, home / "results" / "space"
        (home / "space.yaml").write_text(json.dumps(SPACE))
        self.port, self.server = free_port(), None
        self.uri = f"http://127.0.0.1:{self.port}" if served else f"sqlite:///{home}/mlflow.db"

    def start(self):
        return self.python("-m", "noisylab", "study", "space.yaml", cwd=self.home, MLFLOW_TRACKING_URI=self.uri)

    def serve(self):
        (self.home / "mlflow.db").touch()
        self.server = self.python("-m", "noisylab", "ui", "--port", self.port, cwd=self.home)

        def answers():
            with suppress(OSError):
                return urllib.request.urlopen(f"{self.uri}/health", timeout=5).status == 200

        wait_until(answers)

    def stop_serving(self):
        if self.server:
            os.killpg(self.server.pid, signal.SIGKILL)
            self.server.communicate()
        self.server = None

    def hurt(self, fault, rng):
        """Start the study, and strike a random time after it has finished one more trial."""
        before, driver = finished_rows(self.study), self.start()
        wait_until(lambda: len(finished_rows(self.study)) > len(before) or driver.poll() is not None)
        time.sleep(rng.uniform(0, 0.4))
        assert driver.poll() is None, driver.communicate()[0]
        workers = [
            child for child in psutil.Process(driver.pid).children(recursive=True) if named(child, "ray::Worker")
        ]
        if fault in SIGNALS:
            os.killpg(driver.pid, SIGNALS[fault])
            output = finish(driver, expected=128 + SIGNALS[fault])
            assert "Run the same command again" in output and "Traceback" not in output
            assert "unfinished" in set(trials_of(self.study).status)
        elif fault == "kill-9":
            driver.kill()
            driver.wait()
            wait_until(lambda: not any(alive(member) for member in workers), 30)
        elif fault == "worker":
            rng.choice(workers).kill()
            finish(driver)
        elif fault == "mlflow":
            self.stop_serving()
            assert "noisylab sync" in finish(driver)
            self.serve()
        assert before.items() <= finished_rows(self.study).items(), "a finished trial ran again"

    def recover(self, undisturbed):
        before = finished_rows(self.study)
        finish(self.start())
        assert before.items() <= finished_rows(self.study).items(), "a finished trial ran again"
        assert_same_trials(self.study, undisturbed)
        assert_mirrored(self.study, self.uri)


def alive(process):
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE


def named(process, prefix):
    with suppress(psutil.Error):
        return " ".join(process.cmdline()).startswith(prefix)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, python):
    lab = Lab(tmp_path_factory.mktemp("undisturbed"), python)
    finish(lab.start())
    return lab.study


@pytest.mark.slow
def test_ctrl_c_then_kill_9_then_a_killed_worker(undisturbed, tmp_path, python):
    lab, rng = Lab(tmp_path, python), random.Random(0)
    for fault in ("ctrl-c", "kill-9", "worker"):
        lab.hurt(fault, rng)
    lab.recover(undisturbed)


STUCK = """
import time
from pathlib import Path
from noisylab.methods import METHODS

@METHODS.register("stuck")
class Stuck(METHODS["ce"]):
    def review(self, loop):
        if loop.epoch == 1:
            Path(Path.home(), "stuck").touch()
            time.sleep(600)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGTERM, os.killpg), (signal.SIGHUP, os.kill)],
    ids=["SIGTERM to the job", "SIGHUP to the driver"],
)
def test_a_signal_within_a_long_epoch_leaves_a_checkpoint_and_a_report(number, send, tmp_path, python):
    Path("stuck.py").write_text(STUCK)
    Path("space.yaml").write_text(json.dumps({"base": TINY | {"method.name": "stuck"}, "seeds": [0]}))
    driver = python("-m", "noisylab", "study", "space.yaml", "--plugin", "stuck.py", "--out", "study", cwd=tmp_path)
    wait_until(Path("home/stuck").exists)
    members = psutil.Process(driver.pid).children(recursive=True)
    send(driver.pid, number)
    assert "Terminated. Run the same command again" in finish(driver, expected=128 + number, timeout=60)
    (checkpoint,) = Path("study").glob("trials/*/checkpoint.pt")
    assert torch.load(checkpoint)["finished"] == 3 and "1 unfinished" in Path("study/report.html").read_text()
    wait_until(lambda: not any(map(alive, members)), 20)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1, 8))
def test_a_run_of_random_faults(seed, undisturbed, tmp_path, python):
    served, rng = seed % 2 == 0, random.Random(seed)
    lab = Lab(tmp_path, python, served)
    try:
        if served:
            lab.serve()
        for fault in (*rng.choices([*SIGNALS, "kill-9", "kill-9"], k=3), "mlflow" if served else "worker"):
            lab.hurt(fault, rng)
        if served:
            finish(python("-m", "noisylab", "sync", lab.study, cwd=tmp_path, MLFLOW_TRACKING_URI=lab.uri))
            assert_mirrored(lab.study, lab.uri)
        lab.recover(undisturbed)
    finally:
        lab.stop_serving()


@pytest.mark.slow
def test_sync_names_a_dead_store_without_its_password(undisturbed, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port()}")
    result = CliRunner().invoke(app, ["sync", str(undisturbed)])
    assert result.exit_code == 1 and "is behind the folder" in result.output and "secret" not in result.output


@pytest.mark.slow
def test_a_full_disk_is_named_and_spoils_nothing(undisturbed, tmp_path, monkeypatch):
    write = Path.write_bytes

    def half_written(path, data):
        write(path, data[:10])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    study = shutil.copytree(undisturbed, tmp_path / "full")
    before = {path: path.read_bytes() for path in study.rglob("*") if path.is_file()}
    monkeypatch.setattr(Path, "write_bytes", half_written)
    for command in (["report", str(study)], ["train", "--out", "trial", *sets(TINY)]):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 1 and "Cannot write" in result.output and "No space left" in result.output
    assert {path: path.read_bytes() for path in study.rglob("*") if path.is_file()} == before
    monkeypatch.setattr(Path, "write_bytes", write)
    assert train(TINY, "trial").status == "completed"
