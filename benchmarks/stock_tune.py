"""The other baseline: stock Ray Tune with `MLflowLoggerCallback` and reused actors.

python -m benchmarks.stock_tune '[RUN, ...]'    a null in place of a run is a trial that only reports
"""

import json
import sys
from pathlib import Path
from typing import Any

from noisylab.backends import quiet_backends


def trial(config: dict[str, Any]) -> None:
    from ray import tune

    if config["run"] is None:
        for epoch in range(5):
            tune.report({"loss": 1 / (1 + epoch), "train_acc": 0.5, "test_acc": 0.5, "seconds": 0.0})
        return
    from benchmarks import plain

    for row in plain.epochs(plain.Run(**config["run"])):
        tune.report(row)


@quiet_backends()
def main() -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    from noisylab.backends.cluster import connect  # only to keep Ray on loopback

    callback = MLflowLoggerCallback(f"sqlite:///{Path('mlflow.db').absolute()}", experiment_name="stock")
    with connect():
        results = tune.Tuner(
            trial,
            param_space={"run": tune.grid_search(json.loads(sys.argv[1]))},
            tune_config=tune.TuneConfig(reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(Path.cwd()), callbacks=[callback], verbose=0),
        ).fit()
    if results.errors:
        raise results.errors[0]
    print(json.dumps([result.metrics["time_total_s"] for result in results]))


if __name__ == "__main__":
    main()
