"""The invariant that each method's and estimator's specification names. The contract test runs them."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import T3, first_batch, gradient, trainer_for

from noisylab.methods.filters import fine, mcd
from noisylab.transition import hoc
from noisylab.transition.anchors import anchor_matrix, dual_matrix
from noisylab.transition.confident import confident_matrix
from noisylab.transition.learned import DominantDiagonal

INVARIANTS = {}
close = torch.testing.assert_close


def invariant(*names):
    def add(check):
        INVARIANTS.update(dict.fromkeys(names, check))
        return check

    return add


def estimator(name, epochs=0, **settings):
    trainer = trainer_for({"method.name": "fl", "transition.name": name} | settings, epochs)
    return trainer.method.transition, trainer


def method(name, epochs=2, **options):
    trainer = trainer_for({"method.name": name} | {f"method.{key}": value for key, value in options.items()}, epochs)
    return trainer.method, first_batch(trainer), trainer


def population(size=300):
    """Clean classes, and labels whose confusion with them is exactly T3."""
    clean = torch.arange(3).repeat_interleave(size)
    labels = torch.cat([torch.arange(3).repeat_interleave((row * size).round().long()) for row in T3])
    return clean, labels


@invariant("ce")
def zero_logits_give_log_c(name):
    ce, batch, _ = method(name)
    ce.net.head.weight.data.zero_(), ce.net.head.bias.data.zero_()
    assert ce.loss(batch).item() == pytest.approx(math.log(10))


@invariant("fl", "backward", "rw", "dws", "rent", "threshold")
def the_expected_risk_is_cross_entropy_without_noise_and_its_own_formula_with_it(name):
    utilization = method(name, 0)[0]
    torch.manual_seed(0)
    log_p, labels = (2 * torch.randn(64, 3)).log_softmax(dim=1), torch.randint(3, (64,))
    losses, observed = F.nll_loss(log_p, labels, reduction="none"), (log_p.exp() @ T3)[range(64), labels]
    weights = (-losses).exp() / observed
    noisy = {
        "fl": -observed.log().mean(),
        "backward": -(T3.inverse()[labels] * log_p).sum(dim=1).mean(),
        "rw": (weights * losses).mean(),
        "threshold": losses[weights >= weights.mean()].mean(),
    }.get(name, (weights * losses).sum() / weights.sum())
    assert abs(noisy - losses.mean()) > 0.05
    for matrix, expected in ((torch.eye(3), losses.mean()), (T3, noisy)):
        risks = torch.stack([utilization.risk(log_p, labels, matrix[None]) for _ in range(300)])
        assert abs(risks.mean() - expected) <= 4 * risks.std() / 300**0.5 + 1e-4


@invariant("coteaching")
def each_network_learns_from_the_others_easiest_and_forgetting_nothing_is_cross_entropy(name):
    twins = method(name, 5, noise_rate=0)[0]
    close(twins.net.state_dict(), method("ce", 5)[0].net.state_dict(), atol=1e-4, rtol=1e-3)
    twins.forget.fill_(0.5)
    first, second = torch.tensor([1.0, 2, 30, 40]), torch.tensor([700.0, 500, 8, 6])
    assert twins.exchange(first, second) == (30 + 40) / 2 + (700 + 500) / 2


@invariant("causal")
def each_term_reaches_only_its_own_parts(name):
    causal, batch, _ = method(name, 4, noise_rate=0.3)
    branch = causal.branches[0]
    x1 = branch.separation(batch.x)
    fit, policy_gradient, decorrelation = causal.terms(branch, batch, x1, causal.net(x1))
    assert gradient(policy_gradient, branch.policy) > 0
    assert gradient(fit + decorrelation, branch.policy) == 0
    assert gradient(policy_gradient, causal.net) == gradient(policy_gradient, branch.transition) == 0
    assert gradient(decorrelation, branch.separation) > 0
    for detach in (False, True):
        causal, batch, _ = method(name, 0, detach=detach)
        fit = causal.terms(causal.branches[0], batch, batch.x, causal.net(batch.x))[0]
        assert (gradient(fit, causal.net) == 0) == detach

    (bare, batch, _), (twins, _, _) = method(name, 0, alpha1=0, alpha2=0, alpha3=0), method("coteaching", 0)
    bare.forget.fill_(0.3), twins.forget.fill_(0.3)
    close(bare.loss(batch), twins.loss(batch))


@invariant("fine")
def signs_and_scale_change_nothing(name):
    torch.manual_seed(0)
    clean, labels = population()
    features = F.one_hot(clean, 8) + 0.1 * torch.randn(len(clean), 8)
    kept = fine(features, labels)
    assert torch.equal(kept, fine(-4 * features, labels))
    assert (kept == (clean == labels)).float().mean() > 0.95


@invariant("mcd")
def planted_outliers_are_dropped(name):
    torch.manual_seed(0)
    features, labels = torch.randn(200, 4), torch.arange(200) % 2
    features[:20] += 30
    kept = mcd(features, labels)
    assert not kept[:20].any() and kept.sum() == 100


@invariant("oracle")
def the_error_moves_from_the_diagonal_to_the_row(name):
    matrix = estimator(name, 2, **{"transition.error": 0.18})[0].matrix
    close(matrix[0, :3], torch.tensor([0.7 - 0.18, 0.3 + 0.02, 0.02]))


@invariant("file")
def the_file_is_not_transposed(name):
    matrix = 0.6 * torch.eye(10) + 0.4 * torch.eye(10).roll(1, dims=1)
    np.savetxt("t.csv", matrix, delimiter=",")
    close(estimator(name, 2, **{"transition.path": "t.csv"})[0].matrix, matrix)


@invariant("anchors")
def true_posteriors_give_t(name):
    clean, labels = population()
    close(anchor_matrix(T3[clean], labels), T3)
    close(anchor_matrix(T3[clean], None), T3)


@invariant("dualt")
def fitted_labels_leave_the_anchors_and_sure_classes_give_t(name):
    clean, labels = population()
    close(dual_matrix(T3, F.one_hot(labels).float(), labels), T3)
    close(dual_matrix(torch.eye(3), F.one_hot(clean).float(), labels), T3)


@invariant("tv")
def the_diagonal_starts_at_a_half(name):
    close(estimator(name)[0](None)[0].diagonal(), torch.full((10,), 0.5))


@invariant("volminnet")
def the_diagonal_starts_as_published(name):
    assert estimator(name)[0](None)[0, 0, 0].item() == pytest.approx(0.482, abs=1e-3)
    assert DominantDiagonal(100)()[0, 0].item() == pytest.approx(0.479, abs=1e-3)


@invariant("cycle")
def the_cycle_term_moves_neither_matrix(name):
    def gradients(weight):
        cycle, trainer = estimator(name, **{"transition.weight": weight})
        batch = first_batch(trainer)
        loss = cycle.regularizer(batch, trainer.method(batch.x).log_softmax(dim=1), cycle(batch))
        return gradient(loss, cycle), gradient(loss, trainer.method.net)

    assert gradients(0)[0] == gradients(5)[0]
    assert gradients(0)[1] == 0 < gradients(5)[1]


@invariant("pdn")
def identical_parts_give_a_constant_matrix(name):
    pdn, trainer = estimator(name, 2)
    assert pdn(first_batch(trainer)).std(dim=0).max() > 0
    pdn.parts.copy_(pdn.parts[:1].clone())
    close(pdn(first_batch(trainer)), pdn.parts[:1].expand(64, -1, -1))


@invariant("bltm")
def only_the_bayes_row_is_trained(name):
    bltm, trainer = estimator(name, 2)
    loss = bltm.row_loss(first_batch(trainer), torch.full((64,), 3))
    rows = torch.autograd.grad(loss, bltm.net.head.bias)[0].view(10, 10).abs().sum(dim=1)
    assert rows.nonzero().flatten().tolist() == [3]


@invariant("t-revision")
def the_slack_moves_in_the_last_phase_only(name):
    assert not estimator(name, 4)[0].slack.delta.any()
    assert estimator(name, 5)[0].slack.delta.any()


@invariant("hoc")
def exact_frequencies_give_t(name):
    triples = torch.einsum("i,ia,ib,ic->abc", torch.tensor([0.5, 0.3, 0.2]), T3, T3, T3)
    close(hoc.solve(triples), T3, atol=0.02, rtol=0)


@invariant("confident")
def sure_predictions_give_the_empirical_t(name):
    clean, labels = population()
    close(confident_matrix(F.one_hot(clean).float(), labels), T3)
