"""The steps of a fit after its search: opinions, the posterior, and the final model."""

import numpy as np
import pytest
import torch
from helpers import noisy, resolve
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from noisylab.data import DataStore
from noisylab.fitting.blend import Blend, state_of
from noisylab.fitting.budget import Budget
from noisylab.fitting.clusters import clustered
from noisylab.fitting.final import train_final
from noisylab.fitting.folds import cross_validate
from noisylab.fitting.learners import learn
from noisylab.fitting.noise_matrix import counted
from noisylab.fitting.posterior import posterior
from noisylab.fitting.search import Pick


def wrong(found, labels):
    return 1 - found.classes[range(len(labels)), labels]


def posterior_of(x, labels, features=lambda x: x):
    p = cross_val_predict(LogisticRegression(alpha=10), features(x), labels, method="predict_proba")
    vectors = torch.tensor((x - x.mean(axis=0)) / x.std(axis=0)).float()
    return posterior([torch.tensor(p).float().log()], torch.tensor(labels), torch.arange(len(x)) % 5, vectors)


@given(st.integers(0, 99), st.sampled_from([0, 0.2, 0.4]))
def test_the_noise_rate_is_found_where_classes_overlap(seed, rate):
    x, clean = make_blobs(1500, centers=3 * np.eye(3), random_state=seed)  # 3% lie beyond a border
    found = posterior_of(x, labels := noisy(clean, rate, seed))
    assert wrong(found, labels).mean().item() == pytest.approx((labels != clean).mean(), abs=0.03)


def test_classes_that_are_no_clusters_are_not_taken_for_noise():
    x = np.random.default_rng(0).normal(size=(3000, 2)) + np.array([[2, 0], [-2, 0]]).repeat(1500, axis=0)
    clean = (x[:, 0] + x[:, 1] > 1).astype(int)
    assert (wrong(posterior_of(x, clean), clean) > 0.5).float().mean() < 0.005


def test_a_network_that_beats_the_clusters_is_believed():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    found = posterior_of(x, disc := (np.square(x).sum(axis=1) > 1.4).astype(int), np.square)
    assert not found.by_clusters and (wrong(found, disc) > 0.5).float().mean() < 0.005


def test_clusters_are_not_given_up_because_a_learner_predicts_some_wrong_labels():
    x, clean = make_blobs(6000, centers=4 * np.eye(3), random_state=0)
    labels = noisy(clean, 0.3, 0)
    hints = 5 * np.eye(3)[labels] * (np.arange(6000) % 20 == 0)[:, None]  # as with errors that people share
    assert posterior_of(x, labels, lambda x: np.hstack([x, hints])).by_clusters


def test_t_has_a_row_per_true_class():
    x, clean = make_blobs(1500, centers=6 * np.eye(3), random_state=0)
    labels = np.where((clean == 0) & (np.arange(1500) % 10 < 3), 1, clean)
    matrix = counted(posterior_of(x, labels).classes, torch.tensor(labels))
    assert matrix[0, 1].item() == pytest.approx(0.3, abs=0.05) and matrix[1, 0] < 0.02


def test_noise_is_found_that_a_flexible_learner_has_learned_and_scores_mean_what_they_say():
    rng = np.random.default_rng(0)
    p = 1 / (1 + np.exp(-rng.normal(0, 4, 20_000)))
    clean = (rng.random(len(p)) < p).astype(int)
    labels, observed = np.where(rng.random(len(p)) < np.where(clean, 0.3, 0.1), 1 - clean, clean), 0.1 + 0.6 * p
    opinion = torch.tensor(np.column_stack([1 - observed, observed])).float().log()
    scores = wrong(posterior([opinion], torch.tensor(labels), torch.arange(len(p)) % 5, None), labels).numpy()
    assert ((scores > 0.5) != (labels != clean)).mean() < 0.55 * (labels != clean).mean()
    band = (scores > 0.7) & (scores < 0.95)
    assert band.sum() > 500 and -0.03 < (labels != clean)[band].mean() - scores[band].mean() < 0.1, "they may err low"


@settings(max_examples=8)
@given(st.integers(2, 4), st.sampled_from([6, 120]), st.integers(0, 99))
def test_the_blend_computes_what_scikit_learn_does(classes, width, seed):
    x, y = make_classification(300, width, n_informative=4, n_classes=classes, random_state=seed)
    x, y = torch.tensor(x.round(2)).float().clamp_min(-0.5), torch.tensor(y)  # with ties, as in a table
    weights = {learn(kind, x, y, classes, 0): w for kind, w in (("logistic regression", 0.3), ("boosted trees", 0.8))}
    bias = torch.arange(classes) / 4
    below = x - 1e-5  # the blend sends a value that is on a threshold left, however it was rounded
    wanted = sum((weight * learner.log_p(below) for learner, weight in weights.items()), bias).softmax(dim=1)
    assert torch.allclose(Blend(state_of(weights, bias))(x).softmax(dim=1), wanted, atol=1e-3)


def test_a_setting_that_underfits_the_corrected_labels_gives_way():
    stiff, free = (Pick("", resolve({"train.weight_decay": decay}), 5, 5) for decay in (100, 0))
    train = DataStore().splits(free.config.data, free.config.noise.options, 0).train
    held_out = cross_validate(free, train, Budget())
    for order in ([stiff, free], [free, stiff]):
        assert train_final(order, train, held_out, held_out.posterior.classes, Budget()).pick is free


def test_clusters_that_are_fitted_on_a_sample_keep_a_rare_class(monkeypatch):
    monkeypatch.setattr("noisylab.fitting.clusters.ENOUGH", 300)
    x, labels = make_blobs([1000, 1000, 20], centers=8 * np.eye(3), shuffle=False, random_state=0)
    order = np.r_[np.random.default_rng(0).permutation(2000), 2000:2020]
    x, labels = torch.tensor(x[order]).float(), torch.tensor(labels[order])
    assert torch.equal(clustered(x, labels, torch.eye(3)[labels], torch.arange(2020) % 5).argmax(dim=1), labels)


def test_noise_is_found_among_hundreds_of_classes():
    clean = np.arange(3000) % 150
    labels, opinion = (
        noisy(clean, 0.3),
        6 * torch.eye(150)[clean] + torch.randn(3000, 150, generator=torch.manual_seed(0)),
    )
    scores = wrong(posterior([opinion.log_softmax(dim=1)], torch.tensor(labels), torch.arange(3000) % 5, None), labels)
    assert ((scores > 0.5).numpy() == (labels != clean)).mean() > 0.97


@pytest.mark.parametrize("rate", [0, 0.2])
def test_noise_is_found_where_the_calibration_has_two_examples_per_class(rate, monkeypatch):
    monkeypatch.setattr("noisylab.fitting.noise_matrix.FITTED_VALUES", 2 * 300**2)  # as it has of 1,000 classes
    clean, generator = np.arange(3000) % 300, torch.Generator().manual_seed(0)
    labels = noisy(clean, rate)
    opinion = 4 * torch.eye(300)[clean] + torch.randn(3000, 300, generator=generator)  # right for 85%
    scores = wrong(posterior([opinion.log_softmax(dim=1)], torch.tensor(labels), torch.arange(3000) % 5, None), labels)
    assert scores.mean().item() == pytest.approx((labels != clean).mean(), abs=0.05)
    assert ((scores > 0.5).numpy() == (labels != clean)).mean() > 0.95
