"""torchvision's ResNets (He et al. 2016), trained from scratch, with their small maps rewritten for speed."""

import math
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from noisylab.models.network import MODELS, Backbone, ComputeSpec, Network
from noisylab.models.schemes import Size
from noisylab.models.small_maps import SmallConv, mean_over_positions, to_position_major
from noisylab.options import option

SMALL = 8  # the longest side of a small map


class RewrittenBody(nn.Module):
    """A stock ResNet without its head. It computes the same function, and its layers keep their names."""

    def __init__(self, stock: Any, size: Size, compute: ComputeSpec) -> None:
        super().__init__()
        self.conv1, self.bn1, self.maxpool = stock.conv1, stock.bn1, stock.maxpool
        shrink = 1 if isinstance(stock.maxpool, nn.Identity) else 4
        size = math.ceil(size[0] / shrink), math.ceil(size[1] / shrink)
        limit = SMALL if compute.device == "cpu" else 2  # GPUs have kernels of their own for the larger maps
        self.blocks: list[nn.Module] = []
        self.batch_major = 0  # how many blocks run before the layout changes
        for name in ("layer1", "layer2", "layer3", "layer4"):
            self.add_module(name, getattr(stock, name))
            for block in getattr(stock, name):
                self.blocks.append(block)
                self.batch_major += max(size) > limit
                size = _rewrite(block, size, max(size) <= limit, low_precision=compute.dtype != torch.float32)

    def forward(self, x: Tensor) -> Tensor:
        # ReLU and the maximum commute, and after pooling there is a quarter as much to do.
        x = self.maxpool(self.bn1(self.conv1(x.contiguous(memory_format=torch.channels_last)))).relu()
        for block in self.blocks[: self.batch_major]:
            x = block(x)
        if self.batch_major == len(self.blocks):
            return x.mean(dim=(2, 3))
        x = to_position_major(x)
        for block in self.blocks[self.batch_major :]:
            x = block(x)
        return mean_over_positions(x)


def _rewrite(block: Any, size: Size, position_major: bool, low_precision: bool) -> Size:
    """Replace a residual block's convolutions if its input is small. Returns the size of its output."""
    if max(size) > SMALL:
        return math.ceil(size[0] / block.stride), math.ceil(size[1] / block.stride)
    if block.downsample:
        block.downsample[0] = SmallConv(block.downsample[0], size, position_major, low_precision)
    for name, layer in list(block.named_children()):
        if isinstance(layer, nn.Conv2d):
            setattr(block, name, SmallConv(layer, size, position_major, low_precision))
            size = getattr(block, name).out_size
    return size


def stock_state_dict(net: Network) -> dict[str, Tensor]:
    """A ResNet's state under torchvision's names and shapes."""
    state = net.body.state_dict() | {f"fc.{name}": value for name, value in net.head.state_dict().items()}
    small = {name: layer for name, layer in net.body.named_modules() if isinstance(layer, SmallConv)}
    return state | {f"{name}.weight": layer.stock_layout(layer.weight) for name, layer in small.items()}


class ResNet(Backbone):
    depth: ClassVar[int]
    slow_start: ClassVar[int] = 300
    stem: Literal["stock", "small"] = option(
        "stock", "`stock`: 7x7 with stride 2 and a max-pool, as in both papers. `small`: one 3x3 layer."
    )

    def stock(self, channels: int, classes: int) -> Any:
        """torchvision's model with this stem."""
        from torchvision import models

        net = models.get_model(f"resnet{self.depth}", num_classes=classes)
        if self.stem == "small":
            net.conv1, net.maxpool = nn.Conv2d(channels, 64, 3, padding=1, bias=False), nn.Identity()
        else:
            net.conv1 = nn.Conv2d(channels, 64, 7, stride=2, padding=3, bias=False)
        nn.init.kaiming_normal_(net.conv1.weight, mode="fan_out", nonlinearity="relu")
        return net

    def body(self, shape: tuple[int, ...], compute: ComputeSpec) -> tuple[nn.Module, int]:
        stock = self.stock(shape[0], classes=1)
        body = RewrittenBody(stock, (shape[1], shape[2]), compute)
        for layer in body.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        return body, stock.fc.in_features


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
