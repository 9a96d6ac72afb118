"""Studies: spaces, the folder that records them, and the only code that imports Ray, Optuna or MLflow."""

import os

# Ray and MLflow read these when they are imported, and would otherwise call home.
QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "off",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # Under `uv run`, Ray would upload the working folder and build an environment for each worker.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
for _name, _value in QUIET.items():
    os.environ.setdefault(_name, _value)
