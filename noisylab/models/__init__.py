"""Backbones."""

from noisylab.models.network import MODELS, Backbone, ComputeSpec, Network
from noisylab.registry import import_all

import_all(__name__)

__all__ = ["MODELS", "Backbone", "ComputeSpec", "Network"]
