"""The pruning rules, on drawn curves and on real ones."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisylab import train
from noisylab.scheduling.asha import Asha, Bracket, Ranking
from noisylab.scheduling.collapse import collapse


def curve(accuracies, warmup=2, size=1000):
    def row(epoch, accuracy):
        error = (accuracy * (1 - accuracy) / size) ** 0.5
        scores = {
            f"{s}_{k}": v
            for s in ("train", "val")
            for k, v in [("acc", accuracy), ("acc_error", error), ("chance", 0.1)]
        }
        return scores | {"epoch": epoch, "warmup": epoch <= warmup, "val_score": accuracy, "val_score_error": error}

    return [row(epoch, accuracy) for epoch, accuracy in enumerate(accuracies, 1)]


def first_stop(rows, epochs=30):
    stops = ((sum(not r["warmup"] for r in rows[:n]), collapse(rows[:n], epochs)) for n in range(1, len(rows)))
    return next(((epoch, verdict.reason) for epoch, verdict in stops if verdict), None)


def test_a_run_at_chance_or_fallen_far_stops_by_itself_and_a_dip_does_not():
    assert first_stop(curve([0.1] * 32)) == (
        5,
        "stayed near chance in epochs 3 to 7: training accuracy 10.0%, chance 10.0%",
    )
    assert first_stop(curve([0.6] * 2 + [0.16] * 30))[0] == 5
    assert first_stop(curve([0.6] * 2 + [0.1] * 2 + [0.3] * 28)) is None


def test_a_slow_start_is_excused_unless_the_loss_has_exploded():
    def at_chance(loss):
        return [row | {"loss": loss} for row in curve([0.1] * 12)]

    assert collapse(at_chance(2.3), 30, slow_start=13) is None
    assert collapse(at_chance(2.3), 30, slow_start=12) and collapse(at_chance(1e6), 30, slow_start=13)


@pytest.mark.thorough
@pytest.mark.parametrize("validation", [0, 0.1])
@pytest.mark.parametrize("method", ["ce", "fl", "rent", "coteaching"])
def test_a_healthy_run_at_80_percent_noise_finishes(method, validation, tmp_path):
    base = {"noise.kind": "symmetric", "noise.rate": 0.8, "transition.name": "oracle", "train.warmup": 3}
    rows = train(
        base | {"validation.score": "plain", "method.name": method, "data.val_fraction": validation}, tmp_path
    ).rows
    assert first_stop(rows) is None


@given(st.lists(st.floats(0.35, 0.9), min_size=2, max_size=12))
def test_a_sweep_keeps_runs_that_are_merely_worse_in_any_order(levels):
    asha = Asha("last10", Ranking())
    assert not any(
        asha.judge(str(n), Bracket("", 30, "failures"), curve([level] * 32)) for n, level in enumerate(levels)
    )


def test_a_sweep_takes_no_luck_on_a_small_validation_set_for_a_collapse():
    def memorising(accuracies):
        return [row | {"train_acc": 0.5} for row in curve(accuracies, size=135)]

    asha, unlucky = Asha("last10", Ranking()), memorising([0.26] * 2 + [0.07] * 30)
    assert asha.judge("lucky", Bracket("", 30, "failures"), memorising([0.2] * 32)) is None
    assert asha.judge("unlucky", Bracket("", 30, "failures"), unlucky) is None and first_stop(unlucky) is None


def test_a_sweep_stops_a_run_far_behind_its_own_conditions_rivals_only():
    asha = Asha("last10", Ranking())
    assert asha.judge("strong", Bracket("easy", 30, "failures"), curve([0.9] * 32)) is None
    assert asha.judge("weak", Bracket("hard", 30, "failures"), curve([0.16] * 7)) is None
    assert "far behind at epoch 7" in asha.judge("weak too", Bracket("easy", 30, "failures"), curve([0.16] * 7)).reason


@pytest.mark.parametrize("seed", range(5))
def test_a_search_keeps_the_best_and_stops_most_others(seed):
    levels, asha = random.Random(seed).sample(range(30, 90), 40), Asha("last10", Ranking())

    def survives(level):
        rows = curve([level / 100] * 32)
        return not any(asha.judge(str(level), Bracket("", 30, "rank"), rows[:n]) for n in range(1, 33))

    survivors = [level for level in levels if survives(level)]
    assert max(levels) in survivors and len(survivors) < 14


def test_rungs_count_from_the_end_of_each_trials_own_warmup():
    asha = Asha("last10", Ranking())
    first = asha.rungs(Bracket("", 30, "rank"))[0]
    asha.judge("short", Bracket("", 30, "rank"), curve([0.8] * 30, warmup=0))
    assert asha.judge("long", Bracket("", 30, "rank"), curve([0.3] * (19 + first), warmup=20)) is None
    assert (
        f"at epoch {20 + first}"
        in asha.judge("long", Bracket("", 30, "rank"), curve([0.3] * (20 + first), warmup=20)).reason
    )


def test_a_search_prefers_a_rising_run_to_a_leader_that_is_memorising():
    asha = Asha("last10", Ranking())
    assert asha.judge("memorising", Bracket("", 30, "rank"), curve([0.6, 0.6, 0.6, 0.58, 0.56, 0.55])) is None
    assert asha.judge("rising", Bracket("", 30, "rank"), curve([0.6, 0.6, 0.40, 0.44, 0.47, 0.49])) is None
    assert "ranked low" in asha.judge("flat", Bracket("", 30, "rank"), curve([0.6, 0.6, 0.5, 0.5, 0.5, 0.5])).reason
