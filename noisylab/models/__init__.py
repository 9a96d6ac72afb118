"""Backbones."""

from noisylab.models.network import MODELS, Arithmetic, Backbone, Network
from noisylab.registry import import_all

import_all(__name__)

__all__ = ["MODELS", "Arithmetic", "Backbone", "Network"]
