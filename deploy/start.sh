#!/usr/bin/env bash
# Start Ray on one node, and MLflow on the head: start.sh head|worker [options for `ray start`]
set -euo pipefail
. ~/.noisylab/env
role=$1
shift
ulimit -n 65536 2>/dev/null || true
ray stop
# The address at which this node was just reached is one at which the others can reach it.
read -r _ _ address _ <<<"$SSH_CONNECTION"

if [ "$role" = worker ]; then
  exec ray start --address="$RAY_HEAD_IP:6379" --node-ip-address="$address" "$@"
fi

# The second autoscaler never starts a lab's own workers.
RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --node-ip-address="$address" --dashboard-host=127.0.0.1 \
  --autoscaling-config="$HOME/ray_bootstrap_config.yaml" --disable-usage-stats "$@"

# MLflow listens on loopback, and lives as long as this head does.
cd ~/.noisylab
head=$(pgrep --newest --uid "$(id -u)" --exact gcs_server)
touch mlflow.db
setsid bash -c 'env -u MLFLOW_TRACKING_URI noisylab ui & tail --pid="$0" -f /dev/null; kill $!' "$head" \
  >mlflow.log 2>&1 </dev/null &
curl --silent --fail --retry 90 --retry-delay 1 --retry-connrefused --output /dev/null "$MLFLOW_TRACKING_URI/health" ||
  { echo "MLflow did not start:"; tail mlflow.log; exit 1; }
