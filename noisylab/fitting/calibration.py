"""Parting noise from overlap by calibration.

Errors that occur even where the learners are surest are noise; those that grow toward a border are overlap. That is
right if noise depends on the class alone. People also err more on hard examples, and then it finds too little.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import optimize
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from noisylab.fitting.noise_matrix import counted, every_nth
from noisylab.tensor_math import one_hot

DOUBT = 4.0  # times the root of the number of examples: the log-likelihood that a noise rate of 1 would have to gain
PLAIN = 0.05  # a noise rate that is found in spite of it
FEW = 10  # errors, which prove nothing
TOLERANCE = 0.05  # between the error rates of two bins
MOST_NOISE = 0.45
PER_ENTRY = 3  # examples that T needs; with fewer, noise is taken to be symmetric
PER_BIAS = 30  # examples that a class's bias needs; with fewer, it could explain their wrong labels away
LIMIT = 20  # of any fitted number


def calibrated(opinions: Sequence[Tensor], labels: Tensor) -> tuple[Tensor, Tensor]:
    """The q and T under which the labels are likeliest, with q a weighted product of the opinions."""
    stacked, part = torch.stack([*opinions], dim=2), every_nth(opinions[0])
    least = torch.zeros(2 * [stacked.shape[1]])
    weights, bias, matrix = _fitted(stacked[part], labels[part], least, DOUBT)
    # Doubt is for whether there is noise. Once that is plain, it would only make the estimate too low.
    if (rate := 1 - float(matrix.diagonal()[labels].mean())) > PLAIN:
        weights, bias, matrix = _fitted(stacked[part], labels[part], least, DOUBT * (PLAIN / rate) ** 2)
    log_q = (stacked @ weights + bias).log_softmax(dim=1)
    least, likeliest = errors_where_surest(log_q, labels), matrix - matrix.diagonal().diag()
    least = torch.where((least.sum(dim=1) > likeliest.sum(dim=1))[:, None], least, likeliest)
    # Opinions that have learned the noise level off at its rate. With that taken out, they can be sure again.
    unmixed = log_q.exp() @ matrix @ torch.linalg.pinv(least + (1 - least.sum(dim=1)).diag())
    stacked = torch.cat([stacked, (unmixed.clamp_min(0) + 0.02 / len(least)).log()[..., None]], dim=2)
    weights, bias, matrix = _fitted(stacked[part], labels[part], least, DOUBT)
    return (stacked @ weights + bias).softmax(dim=1), matrix


def errors_where_surest(log_q: Tensor, labels: Tensor) -> Tensor:
    """The least that T holds off its diagonal: how the surest examples of each class are labelled.

    Likelihood alone cannot see this noise if a flexible learner has learned it.
    """
    classes = log_q.shape[1]
    least = torch.zeros(classes, classes)
    for which, size in enumerate(log_q.argmax(dim=1).bincount(minlength=classes).clamp_min(1).tolist()):
        surest = labels[log_q[:, which].topk(size).indices]
        errors, seen = (surest != which).cumsum(dim=0), torch.arange(size) + 1.0
        # The bins whose rate is surely low count most. The single lowest would be a matter of luck.
        bounds = _upper_bound(errors, seen)
        weights = (-bounds / TOLERANCE).softmax(dim=0) / seen
        rate = float(weights @ ((errors - FEW).clamp_min(0) / seen) / weights.sum())
        others = surest[: int(bounds.argmin()) + 1].bincount(minlength=classes)
        others[which] = 0
        least[which] = min(rate, MOST_NOISE) * others / others.sum().clamp_min(1)
    return least


def _upper_bound(errors: Tensor, seen: Tensor, z: float = 3) -> Tensor:
    """Of a rate, by Wilson's interval."""
    return (errors + z**2 / 2 + z * (errors * (1 - errors / seen) + z**2 / 4).sqrt()) / (seen + z**2)


def _fitted(opinions: Tensor, labels: Tensor, least: Tensor, doubt: float) -> tuple[Tensor, Tensor, Tensor]:
    """The weights and bias of q, and T."""
    examples, classes, count = opinions.shape
    weights, bias = torch.full((count,), 1.5 / count), torch.zeros(classes)
    start = (counted(one_hot(opinions.sum(dim=2).argmax(dim=1), classes), labels) + 0.01 / classes).log().contiguous()
    is_full = examples >= PER_ENTRY * classes**2  # or each mistake of the learners would get an entry of its own
    free = start if is_full else torch.tensor([math.log(4 * classes)])
    decay = max(1, PER_BIAS * classes / examples)

    def matrix() -> Tensor:
        logits = free if is_full else free * torch.eye(classes)
        return least + (1 - least.sum(dim=1, keepdim=True)) * logits.softmax(dim=1)

    by_opinion = opinions.permute(2, 1, 0).flatten(1)  # with the examples last, sums over a few classes are quick

    def loss() -> Tensor:
        q, t = ((weights @ by_opinion).view(classes, -1) + bias[:, None]).softmax(dim=0), matrix() + 1e-20
        likelihood = (q * t.index_select(1, labels)).sum(dim=0).log().sum()
        # Where noise and overlap explain the labels equally well, the labels stand. Nor may two classes swap meanings.
        prior = (2 * len(free) + doubt * examples**0.5) * t.diagonal().log().mean()
        return -(likelihood + prior - decay * bias.square().sum() / 2 - (weights.sum() - 1.5).square() / 8) / examples

    minimize(loss, [weights, bias, free])
    return weights, bias, matrix()


def minimize(loss: Callable[[], Tensor], tensors: list[Tensor]) -> None:
    """In place. SciPy's L-BFGS has bounds; torch's overflows where the optimum lies at infinity."""

    def value_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        vector_to_parameters(torch.tensor(point).float(), tensors)
        gradients = torch.autograd.grad(value := loss(), tensors)
        return value.item(), torch.cat([gradient.flatten() for gradient in gradients]).double().numpy()

    start = parameters_to_vector(tensors).double().numpy()
    for tensor in tensors:
        tensor.requires_grad_()
    settings = {"maxiter": 100, "ftol": 1e-7}
    with threadpool_limits(1, "blas"):  # SciPy's idle threads would spin on torch's cores: twenty times the time
        best = optimize.minimize(
            value_and_gradient, start, jac=True, bounds=optimize.Bounds(-LIMIT, LIMIT), options=settings
        )
    vector_to_parameters(torch.tensor(best.x).float(), [tensor.requires_grad_(False) for tensor in tensors])
