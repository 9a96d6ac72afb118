"""Which MLflow store is in use, and the UI that shows it."""

import os
import re
import sys
from pathlib import Path

from noisylab.errors import InputError


def tracking_uri() -> str:
    """MLflow's own default, made absolute, so that a bare `mlflow ui` finds the same store."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').absolute()}"


def redact(text: str) -> str:
    """Without the user names and passwords that a URI may hold."""
    return re.sub(r"://[^/\s]*@", "://***@", text)


def ui_hint() -> str:
    uri = tracking_uri()
    return f"open {redact(uri)}" if uri.startswith("http") else "run `noisylab ui`, then open http://127.0.0.1:5000"


def serve_ui(port: int) -> None:
    """Become the MLflow server."""
    uri = tracking_uri()
    if uri.startswith("http"):
        raise InputError(f"MLFLOW_TRACKING_URI is a server already: {ui_hint()}.")
    if uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).exists():
        raise InputError(f"There is no store at {uri}. Run this in the folder where you ran the study.")
    print(f"MLflow: http://127.0.0.1:{port}", flush=True)
    # One worker and no job runner start in a third of the time, with a fifth of the memory.
    environment = os.environ | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": uri,
    }
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    os.execve(sys.executable, command, environment)
