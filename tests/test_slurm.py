"""`noisylab slurm`: its script, and a real SLURM of two nodes in namespaces of its own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from helpers import finish, sets
from study_checks import assert_same_trials, finished_rows, trials_of, wait_until
from typer.testing import CliRunner

import noisylab
from noisylab.cli import app

NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
SWEEP = ["alpha_sweep", *sets({"seed": 0, "train.epochs": 80, "train.diagnostics": False})]
# Each trial prints where it runs, and whether Ray lets a stranger in.
PLUGIN = """
import os
from noisylab.metrics import METRICS, Metric

@METRICS.register("node")
class Node(Metric):
    def measure(self, method, truth):
        print(os.environ["SLURMD_NODENAME"], os.environ["SLURM_JOB_ID"])
"""
STRANGER = """
import os, sys
os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN="0" * 64)
from ray._raylet import GcsClient
GcsClient(sys.argv[1], cluster_id="0" * 56).internal_kv_keys(b"", timeout=5)
"""


def test_the_script_keeps_the_users_words_as_they_are(monkeypatch):
    folder = "it's $(touch hurt) `touch hurt`"
    monkeypatch.setattr(sys, "executable", "echo")
    words = ["slurm", "alpha_sweep", "--out", folder, "--set", "seed=0,1", "--print", "--", "-N2", "--comment=a b"]
    script = CliRunner().invoke(app, words).output
    assert '\n#SBATCH -N2 "--comment=a b"\n' in script and not list(Path().iterdir())
    ran = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout
    assert ran.endswith(f"--set=seed=0,1 --out {Path(folder).absolute()} --no-mlflow\n") and not list(Path().iterdir())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:1")
    assert "--no-mlflow" not in CliRunner().invoke(app, words).output


def test_bad_input_is_refused_before_a_job_is_queued():
    for setting, message in {"method.alpa=1": "Did you mean", "data.train_size=9999": "more than the 1347"}.items():
        result = CliRunner().invoke(app, ["slurm", "alpha_sweep", "--set", setting, "--print"])
        assert result.exit_code == 2 and message in result.output


class LoginNode:
    def __init__(self, scratch, launcher):
        self.folder, self.first_process = scratch, psutil.Process(launcher.pid).children()[0].pid
        (scratch / "node.py").write_text(PLUGIN)
        (scratch / "home").mkdir()

    def run(self, *command, expected=0):
        environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "HOME": str(self.folder / "home")}
        environment["SLURM_CONF"] = str(self.folder / "slurm.conf")
        inside = [
            "nsenter",
            "--target",
            self.first_process,
            "--net",
            "--mount",
            "--uts",
            "--pid",
            f"--wd={self.folder}",
        ]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return finish(subprocess.Popen([*map(str, inside), *command], env=environment, text=True, **pipes), expected)

    def submit(self, out, *options):
        arguments = [*SWEEP, "--plugin", "node.py", "--set", "train.metrics=node", "--out", out, "--", *options]
        return re.search(r"Submitted job (\d+)", self.run("noisylab", "slurm", *arguments))[1]

    def field(self, job, name):
        return re.search(rf"\b{name}=(\S+)", self.run("scontrol", "show", "job", job))[1]

    def log(self, job):
        return (self.folder / f"slurm-{job}.out").read_text()

    def await_end(self, job):
        wait_until(lambda: self.field(job, "JobState") in ("COMPLETED", "FAILED", "CANCELLED"), 600)
        assert self.field(job, "JobState") == "COMPLETED", self.log(job)


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "nsenter"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    if subprocess.run([*NAMESPACES, "true"], capture_output=True).returncode:
        pytest.skip("creating namespaces needs root")
    scratch = tmp_path_factory.mktemp("slurm")
    launcher = subprocess.Popen([*NAMESPACES, "bash", Path(__file__).with_name("slurm.sh"), scratch])
    try:
        wait_until((scratch / "ready").exists, 60)
        yield LoginNode(scratch, launcher)
    finally:
        launcher.kill()
        launcher.wait()


@pytest.mark.slow
def test_two_jobs_share_two_nodes_and_one_that_is_cut_off_ends_as_the_other_does(login):
    calm, hurt = login.folder / "calm", login.folder / "hurt"
    first, second = login.submit("calm", "--nodes=2"), login.submit("hurt", "--nodes=2", "--time=60")
    wait_until(lambda: finished_rows(hurt) or login.field(second, "JobState") == "FAILED", 300)
    assert login.field(first, "JobState") == login.field(second, "JobState") == "RUNNING", login.log(second)
    ports = re.findall(r"--gcs[-_]address=(\S+)", login.run("ps", "-ewwo", "args"))
    login.run("scancel", "--batch", "--signal=USR1", second)  # what SLURM sends before the time limit
    assert len(set(ports)) == 2
    wait_until(lambda: login.field(second, "Restarts") == "1", 120)
    kept = finished_rows(hurt)
    assert 0 < len(kept) < 9 and "Terminated" in login.log(second)

    login.await_end(first)
    wait_until(lambda: login.field(second, "JobState") == "RUNNING" and noisylab.status(hurt).running, 300)
    address = re.search(r"--gcs[-_]address=(\S+)", login.run("ps", "-ewwo", "args"))[1]
    assert "Authentication" in login.run("python", "-c", STRANGER, address, expected=1)
    login.await_end(second)
    assert trials_of(calm).status.tolist() == ["completed"] * 9 and kept.items() <= finished_rows(hurt).items()
    assert_same_trials(hurt, calm)
    places = {line for file in calm.glob("trials/*/output.txt") for line in file.read_text().splitlines()}
    assert places == {f"one {first}", f"two {first}"}
    assert "raylet" not in login.run("ps", "-eo", "comm") and not (login.folder / "mlflow.db").exists()
