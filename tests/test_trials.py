"""Whole trials: that they learn, that hard cases end soundly, and that a folder is safe."""

import json
import math

import numpy as np
import pytest
import torch
from helpers import TINY, first_batch, resolve, same_weights, spec_of, timeless, trainer_for, trial_of, weights_of

from noisylab import InputError, export, load_trained, train
from noisylab.data import DataStore
from noisylab.methods import METHODS
from noisylab.models import MODELS
from noisylab.training.scoring import score_correction
from noisylab.transition import TRANSITIONS

QUICK = {"train.diagnostics": False, "validation.score": "plain"}  # neither touches the training
ESTIMATORS = sorted(TRANSITIONS.keys() - {"file"})
PAIRS = [{"transition.name": t, "method.name": m} for t in ESTIMATORS for m in ("fl", "rw", "dws", "rent")]
EVERY_METHOD = [{"method.name": name} for name in sorted(METHODS)]


def name_of(settings):
    return "-".join(map(str, settings.values()))


NOISY = {"noise.kind": "symmetric", "noise.rate": 0.4, "data.train_size": 800, "train.epochs": 20} | QUICK
FLIPPED = NOISY | {"noise.kind": "pairflip", "train.epochs": 6, "train.warmup": 2, "transition.name": "oracle"}
CORRECTIONS = [{"method.name": name} for name in ("fl", "rw", "dws")]
CORRECTIONS += [{"method.name": "dws", "method.alpha": alpha} for alpha in (1e-3, 1e6)]
RESISTANT = [settings for settings in EVERY_METHOD if settings["method.name"] not in ("ce", "fl", "rw", "dws")]
RESISTANT += [{"method.name": "rent", "transition.name": name} for name in ESTIMATORS]


@pytest.fixture(scope="module")
def cross_entropy(tmp_path_factory):
    """Its last rows under both noises."""
    return [train(settings, tmp_path_factory.mktemp("ce")).rows[-1] for settings in (NOISY, FLIPPED)]


@pytest.mark.thorough
@pytest.mark.parametrize("settings", RESISTANT, ids=name_of)
def test_defaults_learn_digits_and_memorise_less_than_cross_entropy(settings, cross_entropy):
    ours = train(NOISY | settings, "ours").rows[-1]
    assert ours["test_acc"] > 0.6 and ours["memorized"] < cross_entropy[0]["memorized"] - 0.04


@pytest.mark.parametrize("settings", CORRECTIONS, ids=name_of)
def test_a_corrected_loss_beats_cross_entropy_before_either_has_memorised(settings, cross_entropy):
    assert train(FLIPPED | settings, "ours").rows[-1]["test_acc"] > cross_entropy[1]["test_acc"] + 0.05


@pytest.mark.thorough
@pytest.mark.parametrize("settings", PAIRS, ids=name_of)
def test_every_use_of_t_learns_with_every_estimator_and_is_moved_by_it(settings, monkeypatch):
    monkeypatch.setattr("noisylab.transition.hoc.STEPS", (100, 100))
    result = train(TINY | QUICK | settings, "estimated")
    np.save("identity.npy", np.eye(10))
    without = train(
        TINY | QUICK | settings | {"transition.name": "file", "transition.path": "identity.npy"}, "identity"
    )
    assert result.summary()["test_acc"] > 0.25
    moved, unmoved = (np.array([row["loss"] for row in run.rows if not row["warmup"]]) for run in (result, without))
    assert np.abs(moved / unmoved - 1).mean() > 0.01  # in any one epoch, the two curves may cross


@pytest.mark.thorough
@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimates_point_the_right_way(name, tmp_path):
    base = {"noise.kind": "pairflip", "noise.rate": 0.3, "train.epochs": 8, "train.warmup": 4, "method.name": "fl"}
    train(base | {"validation.score": "plain", "transition.name": name}, tmp_path)
    found = json.loads((tmp_path / "diagnostics.json").read_text())
    estimate, truth = torch.tensor(found["matrix"]), torch.tensor(found["true_matrix"])
    flips = truth - truth.diagonal().diag() > 0
    assert estimate[flips].mean() > 1.5 * estimate.T[flips].mean()


HARD = {
    "singular T": {"noise.kind": "symmetric", "noise.rate": 0.9},
    "swapped classes": {"noise.kind": "asymmetric", "noise.rate": 0.5},
    "classes with one example or none": {"data.train_size": 40, "data.imbalance": 5},
    "classes never predicted": {"train.lr": 1e-12},
    "a last batch of one": {"data.train_size": 65, "data.val_fraction": 0},
    "two examples": {"data.train_size": 2, "data.val_fraction": 0},
    "100 classes": {"data.name": "digit-pairs", "data.train_size": 150},
}


@pytest.mark.thorough
@pytest.mark.parametrize("case", HARD)
def test_hard_cases_end_with_finite_results(case, tmp_path, monkeypatch):
    monkeypatch.setattr("noisylab.transition.hoc.STEPS", (10, 10))
    methods = [settings | {"transition.name": "oracle"} for settings in EVERY_METHOD]
    for settings in methods + [{"method.name": "backward", "transition.name": name} for name in ESTIMATORS]:
        result = train(
            TINY | {"train.warmup": 1, "train.epochs": 2} | HARD[case] | settings, tmp_path / name_of(settings)
        )
        assert result.status == "completed", (settings, result.reason)
        assert all(math.isfinite(value) for row in result.rows for value in row.values() if isinstance(value, float))


@pytest.mark.thorough
@pytest.mark.parametrize("model", sorted(MODELS.keys() - {"frozen", "pretrained"}))
def test_every_model_runs_the_most_demanding_methods(model, tmp_path):
    base = {key: value for key, value in TINY.items() if key != "model.width"}
    base |= {"model.name": model, "data.train_size": 20, "train.warmup": 1, "train.epochs": 1, "train.lr": 1e-4}
    for settings in ({"method.name": "causal"}, {"method.name": "rent", "transition.name": "bltm"}):
        assert train(base | settings | {"train.diagnostics": False}, tmp_path / name_of(settings)).status == "completed"


def test_a_run_that_turns_non_finite_stops_at_once(tmp_path):
    result = train(TINY | {"train.optimizer": "sgd", "train.lr": 1e30}, tmp_path)
    assert (result.status, result.rows) == ("diverged", []) and "non-finite in epoch 1" in result.reason


def test_equal_seeds_pair_up_across_methods():
    plain, twins = trainer_for({"method.name": "rent"}, 2), trainer_for({"method.name": "ce"}, 2)
    assert same_weights(plain.method.net.state_dict(), twins.method.net.state_dict())
    assert not torch.equal(plain.examples.labels, trainer_for({"seed": 1}).examples.labels)


def test_training_leaves_the_callers_random_stream_alone(tmp_path):
    before = torch.get_rng_state()
    train(TINY | {"method.name": "dws"}, tmp_path)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"method.name": "rw"}, {"method.name": "dws", "method.alpha": 10}),
        ({"method.name": "fl", "transition.name": "cycle"}, {"method.name": "rent", "transition.name": "cycle"}),
        ({"method.name": "fl", "transition.name": "bltm"}, {"method.name": "rent", "transition.name": "bltm"}),
        ({"method.name": "causal"}, {"method.name": "causal", "method.beta": 1}),
        ({"method.name": "ce"}, {"method.name": "ce", "method.sigma": 1}),
    ],
)
def test_results_are_the_same_with_a_shared_warmup(first, second, tmp_path):
    for name, settings in {"first": first, "second": second}.items():
        trial = trial_of(TINY | settings, tmp_path / name, tmp_path / "shared")
        epochs = len(list(trial.epochs()))
    assert epochs == 1 + 4, "the second trial did not warm up"
    assert timeless(trial.rows) == timeless(train(TINY | second, tmp_path / "alone").rows)
    assert same_weights(weights_of(tmp_path / "second"), weights_of(tmp_path / "alone"))


def test_a_folder_is_never_taken_from_another_trial(tmp_path):
    rows = train(TINY, tmp_path / "a").rows
    assert train(TINY, tmp_path / "a").rows == rows, "a finished trial ran again"
    with pytest.raises(InputError, match=r"different trial \(seed=0\)"):
        train(TINY | {"seed": 1}, tmp_path / "a")
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        train(TINY, tmp_path)
    assert (tmp_path / "config.json").read_text() == "mine"


def test_an_interrupted_trial_goes_on_even_from_a_torn_checkpoint(tmp_path):
    def interrupt(row):
        if row["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TINY, tmp_path / "torn", interrupt)
    checkpoint = tmp_path / "torn" / "checkpoint.pt"
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    assert timeless(train(TINY, tmp_path / "torn").rows) == timeless(train(TINY, tmp_path / "whole").rows)


def test_rivals_are_scored_with_one_matrix_and_a_singular_one_is_not_used():
    def correction(settings):
        return score_correction(spec_of(TINY | {"validation.score": "corrected"} | settings).scorer, DataStore(), None)

    estimated = {"validation.transition": "anchors", "data.train_size": 1000}
    assert torch.equal(correction(estimated), correction(estimated | {"method.name": "causal", "train.lr": 0.1}))
    oracle = {"validation.transition": "oracle"}
    np.testing.assert_allclose(
        correction(oracle) @ torch.tensor(0.7 * np.eye(10) + 0.3 * np.roll(np.eye(10), 1, 1)).float(),
        np.eye(10),
        atol=1e-5,
    )
    assert correction(oracle | {"noise.kind": "symmetric", "noise.rate": 0.9}) is None


def test_the_corrected_score_estimates_clean_accuracy(tmp_path):
    base = {"noise.kind": "pairflip", "noise.rate": 0.3, "data.val_fraction": 0.5, "train.epochs": 3}
    row = train(base | {"validation.score": "corrected", "validation.transition": "oracle"}, tmp_path).rows[-1]
    assert abs(row["val_score"] - row["test_acc"]) < 3 * row["val_score_error"] < row["test_acc"] - row["val_acc"]


def test_a_trained_resnet_exports_to_torchvision(tmp_path):
    settings = {"model.name": "resnet18", "data.train_size": 40, "train.epochs": 1, "train.precision": "float32"}
    train(settings, tmp_path / "trial")
    mean, std = export(tmp_path / "trial", tmp_path / "model.pt")
    stock, (method, examples) = MODELS["resnet18"]().stock(channels=1, classes=10), load_trained(tmp_path / "trial")
    stock.load_state_dict(torch.load(tmp_path / "model.pt", weights_only=True))
    pixels = examples.images.permute(0, 3, 1, 2) / 255
    expected = method(next(examples.in_order()).x)
    torch.testing.assert_close(stock.eval()((pixels - mean[0]) / std[0]), expected, atol=1e-3, rtol=1e-3)
    with pytest.raises(InputError, match="exists already"):
        export(tmp_path / "trial", tmp_path / "model.pt")


def test_a_subclass_that_changes_the_warmup_does_not_share_it():
    @METHODS.register("smoothed")
    class Smoothed(METHODS["rent"]):
        def warmup_loss(self, batch):
            return 2 * super().warmup_loss(batch)

    @METHODS.register("doubled")
    class Doubled(METHODS["rent"]):
        def risk(self, *arguments):
            return 2 * super().risk(*arguments)

    keys = [spec_of({"method.name": name}).warmup_key for name in ("fl", "rent", "smoothed", "doubled")]
    assert keys[0] == keys[1] == keys[3] is not None and keys[2] is None


@pytest.mark.parametrize("name", ["causalnl", "promix-causal", "dividemix", "pes", "cores-star", "rel"])
def test_baselines_run_on_a_convolutional_network_with_strong_views(name, tmp_path):
    settings = {"model.name": "cnn", "model.width": 4, "data.augment": "flip-crop", "data.train_size": 60}
    assert train(TINY | settings | {"method.name": name, "train.epochs": 2}, tmp_path).status == "completed"


def test_averaged_weights_are_what_is_scored_and_kept_but_not_what_trains(tmp_path):
    plain, averaged = (train(TINY | {"train.average": share}, tmp_path / str(share)) for share in (0, 0.5))
    assert [row["loss"] for row in plain.rows] == [row["loss"] for row in averaged.rows]
    assert not same_weights(weights_of(tmp_path / "0"), weights_of(tmp_path / "0.5"))
    method, examples = load_trained(tmp_path / "0.5")
    batch = next(examples.in_order())
    assert (method(batch.x).argmax(dim=1) == batch.y).double().mean() == averaged.rows[-1]["train_acc"]


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("step", [1, 1, 0.1, 0.1, 0.01]), ("linear", [1, 1, 1, 2 / 3, 1 / 3]), ("constant", [1] * 5)],
)
def test_schedules(schedule, rates):
    config = resolve({"train.schedule": schedule})
    assert [config.schedule.options.factor(epoch / 5, config.train) for epoch in range(5)] == pytest.approx(rates)


def test_the_tuned_recipe_yields_to_the_settings_and_mirrors_only_what_may_be_mirrored():
    def tuned(data, **settings):
        return resolve({"recipe": "tuned", "method.name": "rent", "data.name": data} | settings).flat()

    cifar = tuned("cifar10")
    assert (cifar["transition.name"], cifar["data.augment"], cifar["train.schedule"]) == ("hoc", "flip", "linear")
    assert [tuned(data)["data.augment"] for data in ("svhn", "digits")] == ["crop", "none"]
    own = tuned("cifar10", **{"transition.name": "anchors", "train.batch_size": 64})
    assert (own["transition.name"], own["train.batch_size"], own["train.average"]) == ("anchors", 64, 0.05)


@pytest.mark.parametrize("name", ["joint", "cores-star"])
def test_the_average_starts_again_with_the_network(name):
    trainer = trainer_for({"method.name": name, "train.average": 1}, epochs=1)
    trainer.reinitialize(trainer.method.net, trainer.method.task.network())
    trainer.average.update()
    assert all(map(torch.equal, trainer.average.tensors, trainer.average.current, strict=True))
    assert trainer_for({"method.name": name, "train.average": 1}, epochs=6).average.steps < 6 * 3


def test_a_run_that_ends_where_its_network_would_restart_keeps_the_trained_one():
    trainer = trainer_for({"method.name": "joint"})
    batch = first_batch(trainer)
    trained = trainer.run(trainer.options.warmup + trainer.method.steady_epochs())
    assert (trained(batch.x).argmax(dim=1) == batch.y).float().mean() > 0.4


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_method_with_its_own_loss_and_state_works_with_every_estimator(estimator):
    @METHODS.register("counting")
    class Counting(METHODS["fl"]):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.register_buffer("visits", torch.zeros(len(self.task.labels)))

        def loss(self, batch):
            self.visits[batch.ids] += 1
            return super().loss(batch)

    ours, plain = (trainer_for({"method.name": m, "transition.name": estimator}, 6).method for m in ("counting", "fl"))
    assert ours.visits.eq(4).all() and same_weights(ours.net.state_dict(), plain.net.state_dict())
