"""Which MLflow store is in use, and the UI that shows it."""

import logging
import os
import re
import sys
import tempfile
from pathlib import Path

from noisylab.backends import QUIET
from noisylab.errors import InputError
from noisylab.isolation import log_level

RUNS_VIEW = "workflowType=machine_learning&orderByKey=metrics.%60objective_mean%60&orderByAsc=false"


def tracking_uri() -> str:
    """MLflow's own default, made absolute, so that a bare `mlflow ui` finds the same store."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').absolute()}"


def create_if_missing(uri: str) -> None:
    """MLflow builds a SQLite store in many steps, and one that is cut short can never be opened. So build it aside."""
    from mlflow import MlflowClient

    if (path := _database(uri)) and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mlflow-", dir=path.parent, ignore_cleanup_errors=True) as scratch:
            MlflowClient(f"sqlite:///{scratch}/new.db").search_experiments()
            if not path.exists():  # another study may have been quicker
                Path(scratch, "new.db").replace(path)


def check_store() -> str:
    """That the store answers. One that is not there yet is tried out in a temporary folder."""
    from mlflow import MlflowClient

    uri = tracking_uri()
    with log_level("mlflow", logging.ERROR), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        is_new = (path := _database(uri)) and not path.exists()
        try:
            MlflowClient(f"sqlite:///{scratch}/new.db" if is_new else uri).search_experiments(max_results=1)
        except Exception as error:  # each kind of store has errors of its own, which may quote its password
            raise InputError(redact(f"{uri} does not answer: {str(error).splitlines()[0][:200]}")) from None
    return f"{redact(uri)} {'can be made' if is_new else 'answers'}"


def _database(uri: str) -> Path | None:
    return Path(uri.removeprefix("sqlite:///").partition("?")[0]) if uri.startswith("sqlite:///") else None


def redact(text: str) -> str:
    """Without the user names and passwords that a URI may hold."""
    return re.sub(r"://[^/\s]*@", "://***@", text)


def link_to(experiment: str) -> str:
    """To its runs, with the best setting's first."""
    uri = tracking_uri()
    server = re.sub(r"://[^/\s]*@", "://", uri).rstrip("/") if uri.startswith("http") else "http://127.0.0.1:5000"
    return f"{server}/#/experiments/{experiment}/runs?{RUNS_VIEW}" if experiment else server


def ui_hint(experiment: str = "") -> str:
    opening = f"open {link_to(experiment)}"
    return opening if tracking_uri().startswith("http") else f"run `noisylab ui`, then {opening}"


def serve_ui(port: int) -> None:
    """Become the MLflow server."""
    uri = tracking_uri()
    if uri.startswith("http"):
        raise InputError(f"MLFLOW_TRACKING_URI is a server already: {ui_hint()}.")
    if (path := _database(uri)) and not path.exists():
        raise InputError(f"There is no store at {uri}. Run this in the folder where you ran the study.")
    print(f"MLflow: http://127.0.0.1:{port}", flush=True)
    # One worker and no job runner start in a third of the time, with a fifth of the memory.
    environment = QUIET | os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": uri}
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(sys.executable, command, environment)
