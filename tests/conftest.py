import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from noisylab.backends import QUIET
from noisylab.config.trial_config import CHOSEN
from noisylab.data import DATASETS
from noisylab.metrics import METRICS

ROOT = Path(__file__).parent.parent
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
os.environ.update(QUIET, OMP_NUM_THREADS="1")  # before any test imports MLflow or Ray
torch.set_num_threads(1)
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """No test finds the developer's cluster or MLflow server, or writes into the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def as_from_a_terminal():
    """Under `nohup`, or in the background, these signals would be ignored."""
    os.setsid()
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def python():
    """Start Python in a fresh process, with a home of its own."""

    def start(*arguments, cwd, **variables):
        home = Path(cwd, "home")
        home.mkdir(exist_ok=True)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "MLFLOW_", "TORCHINDUCTOR_"))}
        environment = inherited | {"HOME": str(home), "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"} | variables
        command = [sys.executable, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=cwd, env=environment, text=True, preexec_fn=as_from_a_terminal, **pipes)

    return start


@pytest.fixture(autouse=True)
def plugins_are_forgotten():
    before = [(registry, dict(registry)) for registry in (*CHOSEN.values(), DATASETS, METRICS)]
    yield
    for registry, entries in before:
        registry.clear()
        registry.update(entries)


@pytest.fixture
def brief_timing(monkeypatch):
    """A dry run times hardly more than its first kind of trial."""
    monkeypatch.setattr("noisylab.scheduling.cost.TIMING_SECONDS", 0.5)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)
