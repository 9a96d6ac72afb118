"""Backbones that start from a pretrained model."""

from typing import Any, ClassVar

import torch
from pydantic import field_validator
from torch import Tensor, nn

from noisylab.models.hub import DEFAULT_CHECKPOINT, Encoder, checkpoint_name, weights_digest
from noisylab.models.network import MODELS, Backbone, ComputeSpec
from noisylab.models.small import Linear
from noisylab.options import option

EVALUATION_BATCH = 64  # a batch of small images takes far more memory once they are scaled up


@MODELS.register("frozen")
class Frozen(Linear):
    """A linear layer on the cached features of `data.features`, by default DINOv2 (Oquab et al. 2023)."""

    defaults: ClassVar[dict[str, Any]] = {"data.features": DEFAULT_CHECKPOINT}


class InPieces(Encoder):
    def forward(self, x: Tensor) -> Tensor:
        whole = super().forward
        if self.training or torch.compiler.is_exporting():
            return whole(x)
        return torch.cat([whole(piece) for piece in x.split(EVALUATION_BATCH)])


@MODELS.register("pretrained")
class Pretrained(Backbone):
    """Fine-tunes a model from the Hugging Face hub or a folder, by default the papers' ImageNet ResNet-50."""

    # The model has a normalisation of its own, which expects inputs in [0, 1].
    defaults: ClassVar[dict[str, Any]] = {"data.standardize": False, "train.optimizer": "adam", "train.lr": 1e-4}
    checkpoint: str = option("microsoft/resnet-50", "A name on the hub, or a folder in the same format.")
    size: int = option(224, "The side that it sees images at.", ge=8, le=1024)

    @field_validator("checkpoint")
    @classmethod
    def _absolute(cls, name: str) -> str:
        return checkpoint_name(name)

    def identity(self) -> dict[str, Any]:
        return {"checkpoint": weights_digest(self.checkpoint), "size": self.size}

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        encoder = InPieces(self.checkpoint, self.size)
        return encoder, encoder.width
