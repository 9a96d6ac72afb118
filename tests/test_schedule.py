"""What a study decides, driven without Ray: with real trials, and with made-up ones in any order."""

import pickle
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from helpers import TINY, drive
from optuna.trial import TrialState
from simulation import Simulation, random_overrides, random_space
from sklearn.datasets import load_digits

from noisylab import Study
from noisylab.registry import Registry
from noisylab.scheduling.attempt import Attempt
from noisylab.scheduling.history import outcome, rebuild
from noisylab.scheduling.schedule import Schedule
from noisylab.storage.results import Result, Rule, Status
from noisylab.storage.study_store import StudyStore

SEARCH = {"base": TINY, "choices": {"train.lr": "search"}, "seeds": [0], "search": {"trials": 5, "finalists": 1}}
RANKED = {"base": TINY, "choices": {"train.lr": [1e-2, 1e-4]}, "seeds": [0], "pruning": "rank"}


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(30))
def test_any_study_ends_runs_nothing_twice_and_keeps_no_verdict_past_its_rule(seed):
    """`Simulation` asserts the first two at every step, and the third at every end."""
    rng = random.Random(seed)
    simulation = Simulation(random_space(rng), rng)
    for _ in range(3):
        overrides = random_overrides(simulation.space, rng)
        while not simulation.run(overrides, faults=0.04):
            pass
        simulation.run(overrides)  # for the trials that met an error
        done = set(simulation.started)
        simulation.started.clear()
        simulation.run(overrides)
        assert not done & set(simulation.started)


def test_the_simulation_meets_every_kind_of_ending():
    endings = set()
    for seed in range(8):
        rng = random.Random(seed)
        simulation = Simulation(random_space(rng), rng, folder=f"study{seed}")
        simulation.run({"pruning": ["rank", "failures"][seed % 2]})
        endings |= {result.verdict.rule if result.verdict else result.status for result in simulation.results.values()}
    assert endings == {*Rule, Status.COMPLETED, Status.DIVERGED}


def test_two_arms_that_propose_one_trial_both_end():
    arms = [
        {"method.name": ["ce", "gce"], "method.q": "search"},
        {"method.name": ["ce", "rent"], "method.budget": "search"},
    ]
    simulation = Simulation(SEARCH | {"choices": arms, "search": {"trials": 6}}, random.Random(0))
    assert simulation.run({}) and len(simulation.started) == len(set(simulation.started))
    searched = [entry for entry in simulation.entries.values() if entry.role == "search"]
    assert len(searched) == 11 and [entry.config["method.name"] for entry in searched].count("ce") == 1


def test_a_stopped_search_has_its_history_and_rungs_again():
    stopped, ran = drive(SEARCH, limit=3)
    resumed, _ = drive(SEARCH, limit=0)
    assert resumed.asha.scores == stopped.asha.scores and any(resumed.asha.scores.values())
    before, after = (schedule.searches.searches[0].study.trials[:3] for schedule in (stopped, resumed))
    assert [(t.params, t.state, t.value) for t in after] == [(t.params, t.state, t.value) for t in before]
    rest = drive(SEARCH)[1]
    assert [entry.role for entry in rest] == ["search", "search", "rerun"]
    assert len({entry.key for entry in ran + rest}) == 6
    assert not drive(SEARCH)[1]


def test_a_time_budget_ends_the_proposals_but_not_the_reruns():
    timed = SEARCH | {"search": {"seconds": 1e-6, "finalists": 1}}
    assert [entry.role for entry in drive(timed)[1]] == ["search", "rerun"]
    assert not drive(timed)[1]


def test_a_search_ends_when_its_space_is_used_up():
    few = SEARCH | {"choices": {"train.batch_size": {"low": 32, "high": 33}}}
    assert sorted(entry.config["train.batch_size"] for entry in drive(few)[1] if entry.role == "search") == [32, 33]


@pytest.mark.parametrize("change", [{"pruning": "none"}, {"pruning": "failures"}, {"train.lr": 1e-4}])
def test_a_trial_that_was_outranked_runs_on_without_that_rule_or_that_rival(change):
    slow = RANKED | {"choices": {"train.lr": [1e-2, 1e-3]}, "base": TINY | {"data.val_fraction": 0.5}}
    schedule, (_, outranked) = drive(slow)
    assert schedule.results[outranked.key].verdict.rule == Rule.RANK and not drive(slow)[1]
    schedule, ran = drive(slow, change | ({"train.lr": 1e-3} if "train.lr" in change else {}))
    assert [entry.key for entry in ran] == [outranked.key] and schedule.store.result(outranked.key).epochs == 4


def test_another_objective_judges_a_pruned_trial_anew_from_its_curve():
    _, (_, outranked) = drive(RANKED)
    schedule, ran = drive(RANKED, {"objective": "best"})
    assert schedule.store.result(outranked.key).verdict.objective == "best" and not ran


@pytest.mark.parametrize(("status", "state"), [("pruned", "PRUNED"), ("diverged", "FAIL"), ("completed", "COMPLETE")])
def test_optuna_is_told_how_a_trial_really_ended(status, state):
    assert outcome(Result(Status(status), "", [{"val_score": 0.5, "warmup": False}]), 1, "last")[0] == TrialState[state]


def test_pruned_trials_fill_the_finalists_places():
    lucky = SEARCH | {"choices": {"train.lr": {"low": 1e-7, "high": 1e-2, "log": True}}}
    lucky |= {"search": {"trials": 4, "finalists": 3, "start": [{"train.lr": lr} for lr in (1e-2, 8e-4, 9e-4, 1e-3)]}}
    schedule, ran = drive(lucky, {"data.val_fraction": 0.5})
    assert [schedule.results[entry.key].status for entry in ran[:4]].count("completed") == 1
    assert [entry.role for entry in ran[4:]] == ["rerun"] * 3 and ran[4].config["train.lr"] == 1e-2


def test_each_method_gets_its_own_budget_finalist_and_history():
    space = SEARCH | {"choices": {"method.name": ["gce", "mixup"]}}
    schedule, ran = drive(space, {"search.per_method": True, "search.trials": 3})
    assert Counter((entry.config["method.name"], entry.role) for entry in ran) == {
        (name, role): count for name in ("gce", "mixup") for role, count in {"search": 3, "rerun": 2}.items()
    }
    assert [len(study.trials) for study in rebuild(schedule.store, schedule.results).values()] == [3, 3]


@pytest.mark.parametrize(
    ("choices", "kept"),
    [
        ({"train.lr": "search"}, [0, 0, 0, 0]),
        ({"method.name": "dws", "method.alpha": "search"}, [1, 1, 0, 0]),
        ({"method.name": ["rw", "rent"], "train.lr": [0.01, 0.02]}, [1, 2, 1, 0]),
    ],
)
def test_a_warmup_is_kept_only_while_a_trial_can_use_it(choices, kept):
    counts, search = [], {"trials": 3, "finalists": 1} if "search" in choices.values() else {}
    space = SEARCH | {"choices": choices, "search": search, "pruning": "none"}
    drive(space, after_each=lambda: counts.append(len(list(Path("study/shared").glob("warmup-*.pt")))))
    assert counts == kept and not Path("study/shared").exists()


def test_a_worker_needs_neither_the_users_table_nor_any_registry(monkeypatch):
    digits = load_digits(as_frame=True).frame[:300]
    digits.to_csv("table.csv", index=False)
    space = {"base": {"data.name": "table.csv", "train.epochs": 1, "validation.transition": "anchors"}, "seeds": [0]}
    plan = Study(space).plan()
    with StudyStore.open(Path("study").absolute(), plan.space) as store:
        parcel = pickle.dumps((Schedule(plan, store).start_next(), plan.data))
    Path("table.csv").unlink()
    monkeypatch.setattr(Registry, "__getitem__", pytest.fail, raising=False)
    attempt = Attempt(*pickle.loads(parcel))
    while (news := attempt.advance()).status == Status.UNFINISHED:
        pass
    assert news.status == Status.COMPLETED and attempt.trial.evaluator.correction is not None


def test_a_dry_run_counts_the_finalists(capsys):
    def promised(settings):
        Study(SEARCH).dry_run(settings=settings, out="study")
        return int(re.search(r"at most (\d+) still to run", capsys.readouterr().out)[1])

    for settings in ({"pruning": "none"}, {"pruning": "none", "seed": [0, 1]}, {"pruning": "none", "seed": [0, 1]}):
        assert promised(settings) == sum(entry.length for entry in drive(SEARCH, settings)[1])


def test_a_search_with_patience_stops_when_settings_gain_nothing_and_stays_stopped():
    flat = {"train.weight_decay": {"low": 1e-9, "high": 1e-8, "log": True}}
    space = {"name": "s", "base": TINY, "choices": flat, "seeds": [0], "search": {"patience": 3, "finalists": 1}}
    assert [entry.role for entry in drive(space)[1]] == 4 * ["search"] + ["rerun"]
    assert not drive(space)[1]
