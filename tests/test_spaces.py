"""Spaces, overrides and bad input, all without Ray."""

import importlib
import json
import pkgutil
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import resolve
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import studies
from noisylab import InputError, Study
from noisylab.cli import app
from noisylab.spaces.published import published_figure

NAMES = [module.name for module in pkgutil.iter_modules(studies.__path__)]
SIX = {"anchors", "dualt", "tv", "volminnet", "cycle", "oracle"}
BAE = {(d, k, r) for d in ("cifar10", "cifar100") for k, r in [("symmetric", 0.2), ("symmetric", 0.5)]}
BAE |= {(d, "asymmetric", r) for d in ("cifar10", "cifar100") for r in (0.2, 0.4)}
IDN = (0.2, 0.3, 0.4, 0.45, 0.5)
LI = {("fashion-mnist", k, r) for k in ("asymmetric", "instance") for r in (0.2, 0.4)}
LI |= {("fashion-mnist", "symmetric", r) for r in (0.2, 0.8)}
LI |= {(d, "instance", r) for d in ("svhn", "cifar10", "cifar100") for r in IDN}
UTILIZATIONS = {"method.name": {"fl", "rw", "rent"}}
# Study: its number of settings, and the values of its axes.
PAPER = {
    "alpha_sweep": (
        8 * 6 * 9,
        {"noise": BAE, "transition.name": SIX, "method.alpha": {0.1, 0.2, 0.5, 1, 10, 100, 1000}},
    ),
    "sigma_sweep": (8 * (7 + 6 * 8), {"noise": BAE, "method.sigma": {0, 0.1, 0.2, 0.3, 0.4, 0.5, 1}}),
    "budget_sweep": (2 * 6 * 6, {"method.budget": {0.125, 0.25, 0.5, 0.75, 1}, "method.name": {"fl", "rent"}}),
    "vrnl_sweep": (8 * 6 * 10, {"noise": BAE, "method.vrnl": {0, 0.0001, 0.001, 0.01, 0.05}}),
    "utilization_table": (
        8 * (1 + 6 * 3) + 5 * (1 + 7 * 3),
        {
            "transition.name": SIX | {"pdn", "bltm"},
            "noise.labels": {"aggregate", "random1", "random2", "random3", "worst"},
        },
    ),
    "noise_rate_sweep": (9 * 6 * 3, UTILIZATIONS | {"noise.rate": {r / 10 for r in range(1, 10)}}),
    "transition_error_sweep": (13 * 2, {"transition.error": {0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6}}),
    "sampling_ablation": (8 * 2 * 4, {"method.sampling": {"batch", "global", "classwise"}}),
    "imbalance_sweep": (16 * 5 * 3, UTILIZATIONS | {"data.imbalance": {1, 10, 50, 100}}),
    "robustness_grid": (
        8 * 36 * 2,
        {
            "train.optimizer": {"sgd", "adam"},
            "model.name": {"resnet18", "resnet34", "resnet50"},
            "transition.name": SIX,
        },
    ),
    "diagnostics": (3 * 5, {"transition.name": {"cycle"}}),
    "dws_search": (8 * 2, {"noise": BAE}),
    "causal_table": (
        21 * 4,
        {"noise": LI, "method.beta": {0.2}, "method.alpha2": {0.1}, "method.policy": {True, False}},
    ),
    "causal_search": (5 * 2, {"method.alpha1": {0.1}, "method.policy": {True, False}}),
    "perturbation_sweep": (10 * 3, {"data.perturbation": {0, 0.2, 0.4, 0.6, 0.8, 1}, "method.alpha2": {0.01}}),
}


def shipped(name):
    return importlib.import_module(f"studies.{name}").STUDY


def configs(plan):
    return [job.config.flat() for job in plan.jobs]


def test_the_baseline_tables_have_the_papers_rows_and_columns():
    assert all(shipped("baseline_table").plan(preset).jobs for preset in ("demo", "small"))
    jobs = shipped("baseline_table").plan("paper", {"seed": 0}).jobs
    cells = {"bae-7": 10 * 8, "li-1": 15 * 6, "li-2": 12 * 5, "li-3": 12 * 10, "li-4": 11 * 2, "li-6": 10 * 4}
    assert Counter(job.condition["table"] for job in jobs) == cells
    only = configs(shipped("baseline_table").plan("paper", {"table": "li-4", "seed": 0}))
    assert {(c["model.name"], c["train.lr"], c["train.epochs"]) for c in only} == {("pretrained", 1e-4, 20)}


def test_each_method_can_get_the_same_budget_over_its_own_ranges():
    tuning = {"search.per_method": True, "method.name": ["sce", "mixup", "decoupling"], "train.lr": "search"}
    plan = shipped("baseline_table").plan("demo", tuning)
    sce, mixup, decoupling = plan.space.choices
    assert (sce["method.alpha"]["high"], mixup["method.alpha"]["high"]) == (10, 32) and "method.beta" not in mixup
    assert decoupling.keys() == {"method.name", "train.lr"} and len(plan.jobs) == 3 * 2


def test_a_methods_own_search_leaves_it_that_method():
    tuning = {"search.per_method": True, "method.name": ["ce", "rent", "dws"]}
    searched = [arm.keys() - {"method.name"} for arm in shipped("baseline_table").plan("demo", tuning).space.choices]
    assert searched == [set(), {"method.budget"}, {"method.alpha", "method.budget"}]
    asked = shipped("baseline_table").plan("demo", tuning | {"method.sigma": "search"})
    assert any(job.config.flat().get("method.sigma") for job in asked.samples if job.config.method.name == "ce")


def test_defaults_come_from_the_methods_paper_unless_a_recipe_or_the_user_says_otherwise():
    def training(**settings):
        flat = resolve({"method.name": "elr"} | {k.replace("_", ".", 1): v for k, v in settings.items()}).flat()
        return flat["train.optimizer"], flat["train.lr"], flat["train.weight_decay"], flat["method.weight"]

    assert training() == ("sgd", 0.02, 1e-3, 3) and training(train_lr=0.5) == ("sgd", 0.5, 1e-3, 3)
    assert training(train_optimizer="adam") == training(recipe="plain") == ("adam", 1e-3, 0, 3)
    assert training(data_name="cifar100", recipe="plain") == ("adam", 1e-3, 0, 7)


@pytest.mark.thorough
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"baseline_table"}))
def test_every_preset_resolves_and_paper_is_the_papers_grid(name):
    assert all(shipped(name).plan(preset).jobs for preset in ("demo", "small"))
    flat, (settings, axes) = configs(shipped(name).plan("paper")), PAPER[name]
    assert Counter(config["seed"] for config in flat) == dict.fromkeys(range(5), settings)
    for config in flat:
        config["noise"] = config["data.name"], config["noise.kind"], config.get("noise.rate")
    assert {key: {config[key] for config in flat if key in config} for key in axes} == axes
    li = name.startswith(("causal", "perturbation"))
    backbones = {"cifar10": "resnet34", "svhn": "resnet34", "cifar100": "resnet50", "fashion-mnist": "resnet18"}
    warmups = {"oracle": 10, "anchors": 10, "cycle": 10, "dualt": 20, "bltm": 20, "pdn": 5, "tv": 0, "volminnet": 0}
    for config in flat:
        assert (config["train.epochs"], config["train.batch_size"]) == (150 if li else 200, 128)
        assert config["train.warmup"] == (0 if li else warmups.get(config.get("transition.name"), 10))
        assert not config["data.standardize"] and bool(config["data.val_fraction"]) == name.endswith("search")
        if name != "robustness_grid":
            assert (config["model.name"], config["train.lr"]) == (backbones[config["data.name"]], 1e-3)


def test_a_published_figure_stands_only_beside_the_papers_protocol():
    def figure(study, **changes):
        job = shipped(study).plan("paper", changes | {"seed": 0}).jobs[-1]
        return published_figure(job.config).get("mean")

    table1 = {"data.name": "cifar10", "noise.kind": "symmetric", "noise.rate": 0.5, "transition.name": "anchors"}
    assert figure("utilization_table", **table1) == pytest.approx(0.690)
    assert figure("utilization_table", **table1, **{"data.train_size": 1000}) is None
    assert figure("utilization_table", **table1, **{"train.lr": 0.01}) is None
    assert figure("causal_table") == pytest.approx(0.3444)


@pytest.mark.parametrize(("table", "lacking"), [("bae-7", {"dknn"}), ("li-1", set()), ("li-2", set())])
def test_the_baseline_table_has_the_papers_figures_beside_it(table, lacking):
    jobs = shipped("baseline_table").plan("paper", {"table": table, "seed": 0}).jobs
    assert {job.config.method.name for job in jobs if not published_figure(job.config)} == lacking


def test_an_override_replaces_an_axis_or_makes_one_and_reaches_only_those_who_have_it():
    flat = configs(
        shipped("alpha_sweep").plan("demo", {"method.alpha": ["3", "4"], "seed": "7", "train.lr": ["0.1", "1e9"]})
    )
    assert len(flat) == 8 and {config["seed"] for config in flat} == {7}
    assert {(c["method.name"], c.get("method.alpha")) for c in flat} == {
        ("rent", None),
        ("dws", 3),
        ("dws", 4),
        ("rw", None),
    }
    human = {"data.name": "cifar10", "noise.kind": "human", "noise.labels": "worst", "transition.name": "dualt"}
    assert len(shipped("alpha_sweep").plan("paper", human).jobs) == 9 * 5


@given(st.lists(st.sampled_from(["ce", "rw", "dws", "rent"]), min_size=1), st.lists(st.integers(1, 4), min_size=1))
def test_a_grid_has_each_distinct_trial_once(methods, alphas):
    space = {"choices": {"method.name": [*methods, "dws"], "method.alpha": alphas}, "seeds": [0, 1]}
    assert len(Study(space).plan().jobs) == 2 * (len(set(methods) - {"dws"}) + len(set(alphas)))


def test_a_search_takes_declared_and_given_ranges_and_an_override_can_fix_one():
    plan = shipped("causal_search").plan("demo", {"method.beta": "0.5", "train.batch_size": {"low": 32, "high": 256}})
    (axes,) = plan.space.choices
    assert axes["method.alpha1"] == {"low": 0.001, "high": 1, "log": True, "integer": False}
    assert axes["train.batch_size"]["integer"] and axes["method.beta"] == "0.5"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("method.alpah=1", "Unknown key method.alpah. Did you mean method.alpha"),
        ("epochs=3", "train.epochs"),
        ("method.name=rnet", "method.name=rnet. Did you mean rent?"),
        ("data.name=cifar", "cifar10"),
        ("noise.rate=1.5", "noise.rate=1.5 is not valid"),
        ("noise.rate=nan", "noise.rate=nan is not valid"),
        ("noise.labels=worst", "noise.kind=symmetric has no option noise.labels"),
        ("noise.kind=human", "noise.labels is required"),
        ("method.beta=0.1", "has no option method.beta; that belongs to apl, causal"),
        ("train.optimizer=lion", "adam, adamw, sgd"),
        ("data.train_size=99999", "more than the 1347"),
        ("seed=a", "seeds"),
        ("seed=-1", "seed=-1"),
        ("objective=test", "'last', 'last10' or 'best'"),
        ("search.trails=3", "search.trials"),
        ("search.trials=3", "search.trials is for a search, but this is a sweep"),
        ("train.threads=99999999999", "less than or equal to 1024"),
        ("train.lr", "KEY=VALUE"),
        ("train.lr=1,", "KEY=VALUE"),
        ("train.epochs=" + ",".join(map(str, range(1, 5000))), "the limit is 100,000"),
    ],
)
def test_bad_input_exits_2_with_one_message_before_anything_starts(setting, message):
    result = CliRunner().invoke(app, ["study", "alpha_sweep", "--set", setting])
    assert result.exit_code == 2 and message in result.output and len(result.output.splitlines()) == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method.name": "rent", "method.alpha": 1}, "rent has no option method.alpha"),
        ({"noise.rate": 0.2}, "none has no option noise.rate"),
        ({"transition.name": "orakle"}, "Did you mean oracle"),
        ({"transition.error": 0.1}, "uses no estimator"),
        ({"method.name": "fl", "train.warmup": 0}, "dualt needs train.warmup"),
        ({"method.name": "dws", "method.draws": 4, "method.budget": 2}, "Give one"),
        ({"method.name": "causal", "method.noise_rate": 2}, "estimate, oracle, or a number"),
        ({"noise.kind": "human", "noise.labels": "fine", "data.name": "cifar10"}, "aggregate, random1"),
    ],
)
def test_a_bad_trial_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        resolve(settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must be a mapping"),
        ("choises: {}", "Did you mean choices"),
        ("seeds: [0]\nseeds: [1]", "line 2: seeds is given twice"),
        ("choices:\n\tmethod.name: ce", "line 2"),
        ("base: !!python/name:os.system", "line 1"),
        ("base: {train.lr: [1, 2]}", "belongs under"),
        ("choices: {method.name: [ce, rw], method.alpha: [1, 2]}", "has no option method.alpha"),
        ("choices: {train.lr: []}", "no values"),
        ("choices: {train.lr: {low: 1, high: 0.1}}", "train.lr.*low must be below high"),
        ("choices: {train.lr: {low: 0, high: 1}}", "train.lr=0"),
        ("choices: {train.epochs: search}", "declares no search range"),
        ("choices: {train.lr: search}\nsearch: {start: {train.lr: 5}}", "outside the choices"),
        ("choices: {train.lr: search}\nbase: {data.val_fraction: 0}", "cannot rank"),
        ("extends: space.yaml", "extends itself"),
        ("extends: bae2024\nbase: {method.alpha: 1}", "has no option method.alpha"),
        ("plugins: nowhere.py", "not a Python file"),
        ("choices: {method.name: [ce, gce]}\nreference: {method.name: gcee}", "gcee is none of the.*Did you mean gce"),
        ("choices: {train.lr: [0.1, 0.2]}\nreference: {train.lr: 0.3}", "train.lr=0.3 is none of the choices"),
        ("figures: [{kind: curves, metric: test_ac}]", "metric test_ac. Did you mean test_acc"),
        ("figures: [{kind: sweep}]", "needs `x`"),
        ("figures: [{kind: sweep, x: train.lr, ends: [rnet, rw]}]", "rnet. Did you mean rent"),
        ("base: {train.epochs: yes}", "train.epochs needs a number"),
        ("seeds: [0, on]", "seeds needs a number"),
        ("base: {method.name: no}", "Unknown method.name=false"),
        ("base: {train.epochs: 1:30}", "train.epochs=1:30 is not valid"),
        ("base: {train.lr: 0.1, train: {lr: 0.2}}", "train.lr is given twice"),
        ("seeds: [0]\nSeeds: [1]", "seeds is given twice"),
        ("search: {trials: 5}", "search.trials is for a search"),
        ("seeds: !!int many", "not YAML"),
        pytest.param("seeds: " + "[" * 3000 + "]" * 3000, "over 30 deep", id="deep"),
        pytest.param("seeds: &a [*a]", "over 30 deep", id="endless"),
        pytest.param(
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(9)),
            "once its anchors are expanded",
            id="exploding",
        ),
    ],
)
def test_a_bad_space_is_refused(text, message):
    Path("space.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        Study("space.yaml").plan()


def test_a_space_as_people_type_it_is_the_same_space():
    Path("clean.yaml").write_text("choices: {method.name: [rent], train.lr: [0.001, 0.01]}\nseeds: [3]")
    Path("typed.yaml").write_bytes(
        b"\xef\xbb\xbf\r\nChoices:\r\n  method: {Name: RENT}\r\n  train.lr: [1e-3, '0.01']\r\nseeds: 3\r\n"
    )
    assert configs(Study("typed.yaml").plan()) == configs(Study("clean.yaml").plan())


def test_text_and_numbers_mean_what_people_mean():
    Path("space.yaml").write_text("description: 2024-13-45\nseeds: [010]\nreference: {train.lr: 1e-3}")
    space = Study("space.yaml").plan().space
    assert (space.description, space.seeds) == ("2024-13-45", [10])
    with pytest.raises(InputError, match="over 100,000 values"):
        Study({"seeds": range(10**12)}).plan()


def test_a_reference_or_search_that_is_only_inherited_or_overridden_is_no_fault():
    assert Study({"extends": "dws_search", "choices": {"method.name": ["ce", "gce"]}}).plan().jobs
    assert shipped("baseline_table").plan("demo", {"method.name": ["gce", "sce"]}).jobs


@pytest.mark.parametrize("table", ["li-6", "li-4"])
def test_the_order_of_overrides_never_matters(table):
    overrides = [("train.epochs", 5), ("table", table), ("seed", 0), ("train.lr", [0.1, 0.2])]
    first, second = (shipped("baseline_table").plan("paper", dict(order)) for order in (overrides, overrides[::-1]))
    assert configs(first) == configs(second) and {config["train.epochs"] for config in configs(first)} == {5}


@pytest.mark.thorough
def test_a_dry_run_needs_no_data_and_writes_nothing(brief_timing):
    result = CliRunner().invoke(
        app, ["study", "budget_sweep", "--preset", "paper", "--dry-run", "--set", "data.root=none"]
    )
    assert "360 (360 to run)" in result.output and "75000 in all" in result.output
    assert re.search(r"Time    about [\d,.]+ hours.*\nDisk    about [\d.]+ GB", result.output)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("study", "table", "settings"),
    [
        ("utilization_table", "bae-1", 8 * 19),
        ("utilization_table", "BAE-2", 5 * 10),
        ("utilization_table", "bae-8", 5 * 22),
        ("causal_table", "li-2", 5 * 4),
        ("robustness_grid", "bae-10", 8 * 72),
    ],
)
def test_a_table_of_a_paper_runs_alone(study, table, settings):
    jobs = shipped(study).plan("paper", {"table": table, "seed": 0}).jobs
    assert len(jobs) == settings and (study == "robustness_grid" or all(published_figure(j.config) for j in jobs[:4]))


def test_a_table_of_another_study_is_pointed_to():
    with pytest.raises(InputError, match="It is in utilization_table, with --preset paper"):
        shipped("baseline_table").plan("paper", {"table": "bae-1"})


def test_list_shows_the_registries():
    output = CliRunner().invoke(app, ["list"]).output
    assert all(name in output for name in ("alpha_sweep", "cifar100", "pairflip", "resnet34", "volminnet", "causal"))


def test_python_callers_may_pass_ranges_and_numpy_values():
    plan = Study({"choices": {"train.lr": np.logspace(-3, -1, 3)}, "seeds": range(2)}).plan(
        settings={"train.epochs": np.int64(2)}
    )
    assert len(plan.jobs) == 6 and json.loads(json.dumps(plan.jobs[0].settings))["train.epochs"] == 2
