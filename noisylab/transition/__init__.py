"""Estimators of the transition matrix, T[i, j] = P(observed j | clean i)."""

from noisylab.registry import import_all
from noisylab.transition.base import TRANSITIONS, FixedTransition, Transition

import_all(__name__)

__all__ = ["TRANSITIONS", "FixedTransition", "Transition"]
