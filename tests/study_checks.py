"""What the tests of whole studies share."""

import time

import pandas as pd
from helpers import same_weights, timeless, weights_of
from mlflow import MlflowClient

from noisylab.storage.trial_folder import TrialFolder

STATES = {"completed": "FINISHED", "pruned": "KILLED", "diverged": "FAILED", "error": "FAILED", "unfinished": "KILLED"}


def trials_of(folder):
    return pd.read_csv(folder / "trials.csv", dtype={"key": str}).set_index("key")


def runs_in(client):
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def assert_mirrored(folder, uri):
    """MLflow has exactly one closed run per trial, with its true status and each epoch once."""
    client, trials = MlflowClient(uri), trials_of(folder)
    runs = runs_in(client)
    assert sorted(run.data.tags["noisylab.key"] for run in runs) == sorted(trials.index)
    for run in runs:
        result = TrialFolder(folder / "trials" / run.data.tags["noisylab.key"]).read()
        assert (run.data.tags["noisylab.status"], run.info.status) == (result.status, STATES[result.status])
        history = sorted((point.step, point.value) for point in client.get_metric_history(run.info.run_id, "test_acc"))
        assert history == [(row["epoch"], row["test_acc"]) for row in result.rows]
    return runs


def assert_same_trials(folder, undisturbed):
    assert trials_of(folder).status.to_dict() == trials_of(undisturbed).status.to_dict()
    for key in trials_of(folder).index:
        ours, theirs = folder / "trials" / key, undisturbed / "trials" / key
        assert timeless(TrialFolder(ours).read().rows) == timeless(TrialFolder(theirs).read().rows)
        assert same_weights(weights_of(ours), weights_of(theirs))


def finished_rows(folder):
    """With their timings, which a second run of a trial would change."""
    results = {path.name: TrialFolder(path).read() for path in folder.glob("trials/*")}
    return {key: result.rows for key, result in results.items() if result.status == "completed"}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return value
