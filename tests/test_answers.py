"""What a report concludes, and that MLflow says the same."""

import html
import math
import re
import shlex
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pypdf
import pytest
from helpers import TINY, drive
from made_up import made_up
from mlflow import MlflowClient
from study_checks import runs_in, trials_of

from noisylab import report, sync
from noisylab.reports import accuracy, canvas
from noisylab.reports.study_results import StudyResults
from noisylab.scheduling.importance import importance_in
from noisylab.spaces.space import Figure
from noisylab.storage.study_store import StudyStore

SWEEP = {"choices": {"method.name": ["ce", "gce", "rent"]}, "reference": {"method.name": "ce"}}


def opening(folder):
    page = report(folder).read_text()
    answers = re.findall(r'<p class="answer">(.*?)</p>', page)
    assert page.index('class="answer"') < page.index("<figure") < page.index('class="command"') < page.index("<table")
    return [html.unescape(re.sub("<[^>]+>", "", answer)) for answer in answers]


def by_method(scores):
    """From each method's validation score, and its test accuracy for each seed."""
    return lambda config: (scores[config["method.name"]][0], scores[config["method.name"]][1][config["seed"] % 3])


def test_validation_picks_the_winner_and_the_seeds_say_how_sure_that_is():
    scores = {"ce": (0.5, [0.50, 0.51, 0.52]), "gce": (0.7, [0.64, 0.60, 0.65]), "rent": (0.8, [0.60, 0.62, 0.64])}
    assert opening(made_up("study", SWEEP, by_method(scores))) == [
        "rent won by validation score, and reaches 62.0 ± 2.0% (test accuracy, last 10 epochs). "
        "That is +11.0 points against the reference, ce (95% interval +8.5 to +13.5). "
        "The 3 seeds cannot tell it from the runner-up, gce (-1.0; interval -8.5 to +6.5)."
    ]
    scores["gce"] = 0.7, [0.70, 0.72, 0.75]
    assert "clearly behind the runner-up, gce" in opening(made_up("other", SWEEP, by_method(scores)))[0]


def test_each_condition_has_its_answer_and_without_validation_nothing_is_picked():
    space = SWEEP | {"base": {"data.val_fraction": 0}, "conditions": {"noise.kind": "pairflip", "noise.rate": [0, 0.2]}}
    folder = made_up(
        "study", space, lambda config: None if config["noise.rate"] else (0, len(config["method.name"]) / 9)
    )
    first, second = opening(folder)
    assert first.startswith("pairflip 0: rent is highest") and "nothing is picked" in first
    assert second == "pairflip 0.2: No setting has completed all its seeds."
    assert not pd.read_csv(folder / "summary.csv").picked.any()


@pytest.mark.parametrize("reference", [{"method.name": "ce"}, {}])
def test_tuned_meets_tuned(reference):
    space = {"choices": {"method.name": ["ce", "gce"], "train.lr": "search"}, "search": {"per_method": True}}
    space["base"] = {"recipe": "plain"}
    tuned = [{"method.name": name, "train.lr": lr} for name in ("ce", "gce") for lr in (0.002, 0.004)]
    folder = made_up("study", space | {"reference": reference}, lambda c: (0.5 + 20 * c["train.lr"],) * 2, tuned=tuned)
    report(folder)
    paired = pd.read_csv(folder / "tables" / "paired.csv").set_index("setting").against
    assert paired["gce (untuned)"] == paired["ce lr=0.004 (tuned)"] == "ce (untuned)"
    assert paired["gce lr=0.002 (tuned)"] == paired["gce lr=0.004 (tuned)"] == "ce lr=0.004 (tuned)"
    assert pd.read_csv(folder / "tables" / "table.csv").to_numpy().tolist() == [
        ["CE", "58.0 ± 0.0"],
        ["GCE", "58.0 ± 0.0"],
    ]


def search_of(score):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search, axes = optuna.create_study(), dict.fromkeys("abc", optuna.distributions.FloatDistribution(0, 1))
    for point in np.random.default_rng(0).random((40, 4)):
        params, merit = dict(zip("abc", point, strict=False)), {"merit": (1, score(point))}
        search.add_trial(optuna.trial.create_trial(value=0, params=params, distributions=axes, user_attrs=merit))
    return search


def test_importance_names_a_leader_only_if_the_trials_can_tell():
    assert importance_in(search_of(lambda point: point[1])).leader == "b"
    assert importance_in(search_of(lambda point: point[3])).leader is None


def test_every_method_has_a_curve_and_one_colour_throughout():
    folder = made_up("study", "baseline_table", lambda config: (0.5, 0.5 + config["seed"] / 10))
    study = StudyResults(StudyStore.read(folder.absolute()))
    curves, points = accuracy.curves(study, Figure(kind="curves")), accuracy.points(study, Figure(kind="points"))
    lines = {line.get_label(): line.get_color() for axes in curves.axes for line in axes.lines}
    assert len(lines) == len(set(lines.values())) == 28 and "RENT" in lines
    assert [container[0].get_color() for container in points.axes[0].containers] == list(lines.values())
    assert sum(len(axes.collections) for axes in curves.axes) == 28, "each has its band over the seeds"


@pytest.mark.filterwarnings("error:Glyph")
def test_figures_have_truetype_fonts_and_no_empty_boxes(monkeypatch):
    np.savez("猫.npz", X=np.eye(40), y=np.arange(40) % 2)
    space = {"conditions": {"data.name": "猫.npz"}, "choices": {"train.lr": [0.1, 0.2, 0.3]}}
    report(made_up("study", space, lambda config: (0.5, config["train.lr"])))
    (page,) = pypdf.PdfReader("study/figures/sweep_train_lr.pdf").pages
    assert "/Type3" not in {font.get_object()["/Subtype"] for font in page["/Resources"]["/Font"].values()}
    assert "learning rate" in page.extract_text() and "train.lr" not in page.extract_text()
    monkeypatch.setattr(canvas, "_font_with", str.isascii)
    assert canvas.drawable("a猫") == "aU+732B "


SEARCH = {
    "base": TINY | {"data.val_fraction": 0.5, "train.epochs": 8},
    "choices": {"train.lr": {"low": 1e-3, "high": 0.1, "log": True}},
    "search": {"trials": 8, "finalists": 2, "baselines": {"train.lr": 0.002}},
    "seeds": [0, 1],
}


def mirrored():
    sync("study")
    report("study")
    client = MlflowClient(f"sqlite:///{Path('mlflow.db').absolute()}")
    return client, {run.data.tags["noisylab.key"]: run.data for run in runs_in(client)}


@pytest.mark.thorough
def test_mlflow_has_the_reports_winner_order_and_numbers_also_after_the_space_has_changed():
    for settings in ({}, {"objective": "best", "search.finalists": 1}):
        drive(SEARCH, settings)
        (client, runs), trials = mirrored(), trials_of(Path("study"))
        assert "pruned" in set(trials.status)
        picked = [key for key, run in runs.items() if run.tags.get("noisylab.picked") == "true"]
        assert sorted(picked) == sorted(trials.index[trials.picked]) and len(picked) == 2
        assert opening("study")[0].startswith(runs[picked[0]].tags["noisylab.setting"])
        for key, run in runs.items():
            is_ranked = key in trials.index and trials.status[key] == "completed"
            for name in ("objective", "test_acc_last10", "test_acc_selected"):
                expected = trials[name][key] if is_ranked else math.nan
                assert run.metrics.get(name, math.nan) == pytest.approx(expected, nan_ok=True)
        in_order = client.search_runs(["1"], order_by=["metrics.objective_mean DESC"])
        settings_in_order = [run.data.tags["noisylab.setting"] for run in in_order[: (trials.role == "rerun").sum()]]
        assert settings_in_order[::2] == pd.read_csv("study/tables/results.csv").setting.tolist()
        best = pd.read_csv("study/summary.csv").query("picked").iloc[0]
        assert runs[picked[0]].metrics["objective_mean"] == pytest.approx(best.objective_mean)
    command = shlex.split(runs[picked[0]].tags["noisylab.command"])
    assert command[:4] == ["noisylab", "train", "--out", f"rerun-{picked[0]}"]


@pytest.mark.thorough
def test_the_figures_are_artifacts_for_as_long_as_they_are_in_the_space():
    for kinds in (["points", "curves"], ["points"]):
        made_up("study", SWEEP | {"figures": [{"kind": kind} for kind in kinds]}, lambda _: (0.5, 0.5))
        client, _ = mirrored()
        files = [file.path for run in runs_in(client) for file in client.list_artifacts(run.info.run_id, "figures")]
        assert sorted(files) == sorted(f"figures/{path.name}" for path in Path("study/figures").iterdir())
        assert len(files) == 2 * len(kinds)


def test_a_stop_has_one_count_of_epochs_and_states_no_forecast():
    drive(SEARCH)
    report("study")
    stops = pd.read_csv("study/tables/stopped.csv")
    ranked = stops[stops.reason.str.startswith("ranked low")]
    assert len(ranked) and not ranked.reason.str.contains("%").any()
    assert ranked.reason.str.extract(r"at epoch (\d+)")[0].astype(int).tolist() == ranked["epochs run"].tolist()
    assert (stops["epochs run"] + stops["epochs saved"] == 2 + 8).all()
