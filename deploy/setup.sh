#!/usr/bin/env bash
# Prepare one node: setup.sh RESULTS [VENV]
#   RESULTS  where studies go: a directory that all nodes share, or an s3:// URI
#   VENV     an environment of your own that has noisylab; without it, one is installed
set -euo pipefail
PINS=("ray==2.61.0" "torch==2.16.0" "torchvision==0.29.2" "mlflow==3.19.0")

results=$1
venv=${2:-$HOME/.noisylab/venv}
project=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p ~/.noisylab

if [ $# -lt 2 ]; then
  export PATH=$PATH:~/.local/bin
  command -v uv >/dev/null || curl -LsSf https://astral.sh/uv/install.sh | UV_NO_MODIFY_PATH=1 sh
  [ -d "$venv" ] || uv venv --python "$(cat "$project/.python-version")" "$venv"
  # A worker that starts weeks after the head must get the head's packages, so their list travels with the code.
  frozen=$project/deploy/frozen.txt
  [ -f ~/ray_bootstrap_config.yaml ] && : >"$frozen" || touch "$frozen"
  uv pip install --python "$venv" --compile-bytecode --constraint "$frozen" --editable "${project}[aws,cluster]" "${PINS[@]}"
  uv pip freeze --python "$venv" --exclude-editable >"$frozen"
fi

cat >~/.noisylab/env <<END
export PATH=$(printf %q "$venv/bin"):\$PATH
export NOISYLAB_RESULTS=$(printf %q "$results")
export MLFLOW_TRACKING_URI=http://127.0.0.1:5000
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=off
export RAY_AUTH_MODE=token RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL=minor
END
# `ray exec`, `ray attach` and the autoscaler all read .bashrc.
grep -qs '.noisylab/env' ~/.bashrc || printf '\n. ~/.noisylab/env\n' >>~/.bashrc
