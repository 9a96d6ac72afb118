"""The only code that imports Ray or MLflow. Import its modules within `quiet_backends`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from noisylab.isolation import process_restored

# Ray and MLflow read these when they are imported or started, and would otherwise call home.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # Under `uv run`, Ray would upload the working folder and build an environment for each worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # The tracker's next flush is the retry. MLflow's own would block for minutes, and could create a run twice.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


@contextmanager
def quiet_backends() -> Iterator[None]:
    with process_restored():
        os.environ.update(QUIET | os.environ)
        yield
