"""torchvision's ResNets (He et al. 2016), trained from scratch."""

from typing import ClassVar, Literal

import torch
from torch import nn

from noisylab.models.network import MODELS, Backbone
from noisylab.options import option


class ResNet(Backbone):
    depth: ClassVar[int]
    stem: Literal["stock", "small"] = option(
        "stock", "`stock`: 7x7 with stride 2 and a max-pool, as in both papers. `small`: one 3x3 layer."
    )

    def body(self, shape: tuple[int, ...]) -> tuple[nn.Module, int]:
        from torchvision import models

        net = models.get_model(f"resnet{self.depth}")
        if self.stem == "small":
            net.conv1, net.maxpool = nn.Conv2d(shape[0], 64, 3, padding=1, bias=False), nn.Identity()
        else:
            net.conv1 = nn.Conv2d(shape[0], 64, 7, stride=2, padding=3, bias=False)
        nn.init.kaiming_normal_(net.conv1.weight, mode="fan_out", nonlinearity="relu")
        width, net.fc = net.fc.in_features, nn.Identity()
        return net.to(memory_format=torch.channels_last), width


@MODELS.register("resnet18")
class ResNet18(ResNet):
    """ResNet-18."""

    depth: ClassVar[int] = 18


@MODELS.register("resnet34")
class ResNet34(ResNet):
    """ResNet-34."""

    depth: ClassVar[int] = 34


@MODELS.register("resnet50")
class ResNet50(ResNet):
    """ResNet-50."""

    depth: ClassVar[int] = 50
