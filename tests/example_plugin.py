"""A method and an estimator of a user's own."""

import torch.nn.functional as F

from noisylab.methods import METHODS, Utilization
from noisylab.options import Range, option
from noisylab.transition import TRANSITIONS, FixedTransition
from noisylab.transition.base import count_pairs, log_observed, normalize_rows, probabilities


@METHODS.register("tempered")
class Tempered(Utilization):
    """Forward correction with a temperature."""

    class Options(Utilization.Options):
        temperature: float = option(2.0, "Divides the logits.", gt=0, search=Range(low=0.5, high=4, log=True))

    def risk(self, log_p, labels, matrix):
        return -log_observed(F.log_softmax(log_p / self.options.temperature, dim=1), labels, matrix).mean()


@TRANSITIONS.register("confusion")
class Confusion(FixedTransition):
    """The confusion between the warmed-up network's predictions and the labels."""

    def compute(self, loop, net):
        predicted = probabilities(loop, net).argmax(dim=1)
        return normalize_rows(count_pairs(predicted, self.task.labels, self.task.classes))
