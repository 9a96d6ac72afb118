"""Losses against values worked by hand, and the moments of the sampled weights."""

import math

import pytest
import torch
from helpers import T3, first_batch, gradient, trainer_for
from hypothesis import given
from hypothesis import strategies as st

from noisylab.methods.utilization import log_weights
from noisylab.methods.weighting import dirichlet_mean, multinomial_shares

P = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]])
LABELS = torch.tensor([1, 2])
# p @ T at the label: 0.5 * 0.3 + 0.3 * 0.8 + 0.2 * 0.3 = 0.45, and 0.1 * 0 + 0.1 * 0.1 + 0.8 * 0.5 = 0.41.
FORWARD = [-math.log(0.45), -math.log(0.41)]
W, CE = [0.3 / 0.45, 0.8 / 0.41], [-math.log(0.3), -math.log(0.8)]
NORMALIZED = (W[0] * CE[0] + W[1] * CE[1]) / sum(W)


def risk(name, log_p=None, labels=LABELS, matrix=T3, **options):
    method = trainer_for({"method.name": name} | {f"method.{key}": value for key, value in options.items()}).method
    torch.manual_seed(0)
    return method.risk(P.log() if log_p is None else log_p, labels, matrix[None])


def test_forward():
    assert risk("fl").item() == pytest.approx(sum(FORWARD) / 2)
    assert risk("fl", matrix=T3.T).item() != pytest.approx(sum(FORWARD) / 2, abs=0.01)


def test_vrnl_subtracts_the_variance():
    assert risk("fl", vrnl=3).item() == pytest.approx(sum(FORWARD) / 2 - 3 * ((FORWARD[0] - FORWARD[1]) / 2) ** 2)


def test_backward():
    # det T = 0.25, so rows 1 and 2 of the inverse are 4 times their cofactors.
    first = -4 * (-0.03 * math.log(0.5) + 0.35 * math.log(0.3) - 0.07 * math.log(0.2))
    second = -4 * (-0.13 * math.log(0.1) - 0.15 * math.log(0.1) + 0.53 * math.log(0.8))
    assert risk("backward").item() == pytest.approx((first + second) / 2, abs=1e-4)


def test_reweighting_is_not_normalized_and_its_weights_carry_no_gradient():
    log_p = P.log().requires_grad_()
    loss = risk("rw", log_p)
    assert loss.item() == pytest.approx((W[0] * CE[0] + W[1] * CE[1]) / 2)
    expected = torch.tensor([[0, -W[0] / 2, 0], [0, 0, -W[1] / 2]])
    torch.testing.assert_close(torch.autograd.grad(loss, log_p)[0], expected)


def test_sigma_adds_noise_times_the_losses_of_all_classes():
    torch.manual_seed(0)
    added = 0.5 * (torch.randn(2, 3) * -P.log()).sum(dim=1).mean()
    assert risk("rw", sigma=0.5).item() == pytest.approx(risk("rw").item() + added.item())


def test_large_alpha_and_large_budgets_tend_to_normalized_reweighting():
    assert risk("dws", alpha=1e9).item() == pytest.approx(NORMALIZED, abs=1e-3)
    many = P.log().repeat(200, 1), LABELS.repeat(200)
    assert risk("rent", *many, budget=100).item() == pytest.approx(NORMALIZED, abs=0.01)


def test_one_draw_is_one_examples_loss_and_the_threshold_keeps_the_heavier():
    assert risk("rent", budget=0.5).item() in [pytest.approx(loss) for loss in CE]
    assert risk("threshold").item() == pytest.approx(CE[1])


MU = torch.tensor([0.5, 0.3, 0.15, 0.05, 0.0])


def assert_moments(sample, variance):
    torch.manual_seed(0)
    shares = torch.stack([sample() for _ in range(3000)])
    torch.testing.assert_close(shares.sum(dim=1), torch.ones(3000))
    assert ((shares.mean(dim=0) - MU).abs() <= 4 * (variance / 3000).sqrt() + 1e-6).all()
    torch.testing.assert_close(shares.var(dim=0), variance, rtol=0.15, atol=1e-12)


@pytest.mark.parametrize("alpha", [1e-3, 0.1, 1, 100, 1e6])
def test_dirichlet_weights_have_the_stated_moments(alpha):
    assert_moments(lambda: dirichlet_mean(alpha * MU, 8), MU * (1 - MU) / (8 * (alpha + 1)))


def test_resampled_weights_have_multinomial_moments():
    assert_moments(lambda: multinomial_shares(MU, 8), MU * (1 - MU) / 8)


@given(
    st.integers(0, 10**6), st.floats(0.1, 200), st.sampled_from(["fl", "backward", "rw", "dws", "rent", "threshold"])
)
def test_any_t_and_any_confidence_give_finite_losses_and_gradients(seed, sharpness, name):
    torch.manual_seed(seed)
    sparse = torch.rand(4, 4) * (torch.rand(4, 4) < 0.5) + torch.eye(4)[torch.randint(4, (4,))]  # often singular
    logits, labels = (sharpness * torch.randn(6, 4)).requires_grad_(), torch.randint(4, (6,))
    loss = risk(name, logits.log_softmax(dim=1), labels, sparse / sparse.sum(dim=1, keepdim=True))
    assert loss.isfinite() and torch.autograd.grad(loss, logits)[0].isfinite().all()


def test_a_weight_is_exact_where_the_direct_form_is_zero_over_zero():
    log_p = torch.tensor([[0.0, -500, -500]])
    matrix = torch.tensor([[[1.0, 0, 0], [0, 0.5, 0.5], [0, 0, 1]]])
    assert log_weights(log_p, torch.tensor([1]), matrix).exp().item() == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize("estimator", ["tv", "volminnet", "cycle"])
def test_a_learned_t_gets_the_same_gradient_under_every_utilization(estimator):
    def on_t(name):
        trainer = trainer_for({"method.name": name, "transition.name": estimator})
        return gradient(trainer.method.learning_loss(first_batch(trainer)), trainer.method.transition)

    assert on_t("fl") == on_t("rw") == on_t("rent") > 0


@pytest.mark.parametrize("sampling", ["global", "classwise"])
def test_resampling_the_whole_set_follows_the_budget(sampling):
    trainer = trainer_for({"method.name": "rent", "method.sampling": sampling, "method.budget": 2}, epochs=2)
    (ids,), labels = trainer.method.plan(trainer), trainer.examples.labels
    assert len(ids) == 2 * len(labels)
    assert torch.equal(labels[ids].bincount(), 2 * labels.bincount()) == (sampling == "classwise")


def test_the_causal_matrix_reads_out_per_class_and_per_example():
    trainer = trainer_for({"method.name": "causal", "method.beta": 5}, epochs=4)
    causal, batch = trainer.method.eval(), first_batch(trainer)
    with torch.no_grad():
        matrices = torch.cat([causal.transition_matrix(batch), causal.example_matrices(batch.x[:3], batch.x)])
    torch.testing.assert_close(matrices.sum(dim=2), torch.ones(4, 10))
    assert not torch.allclose(matrices[1], matrices[2])
