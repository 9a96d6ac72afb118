"""Examples that live on the device or on disk, and their batches."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from noisylab.data.augment import distort, mask, shift_and_flip
from noisylab.inputs.images import ImageFiles, pixels

INFERENCE_BATCH = 500
INFERENCE_VALUES = 10_000_000  # in a batch's inputs: 66 images of 224 pixels


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # [B] positions in the training set
    x: Tensor  # [B, channels, H, W] network inputs; vectors are [B, D, 1, 1]
    y: Tensor  # [B] observed labels
    view: Callable[[], Tensor]  # the same examples, augmented afresh
    strong: Callable[[], Tensor]  # and augmented heavily, for consistency losses


@dataclass(frozen=True)
class Examples:
    images: Tensor | ImageFiles  # [N, H, W, channels], pixels on a scale of 0 to 255
    labels: Tensor
    mean: Tensor  # [channels]; inputs are (image - mean) / std
    std: Tensor
    augment: str = "none"
    margin: int = 0  # pixels on each edge that only random crops use

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, ids: Tensor | slice) -> Examples:
        return replace(self, images=self.images[ids], labels=self.labels[ids])

    @property
    def shape(self) -> tuple[int, ...]:
        _, height, width, channels = self.images.shape
        return channels, height - 2 * self.margin, width - 2 * self.margin

    @property
    def inference_batch(self) -> int:
        return max(8, min(INFERENCE_BATCH, INFERENCE_VALUES // math.prod(self.shape)))

    @property
    def on_disk(self) -> bool:
        return isinstance(self.images, ImageFiles)

    def to(self, device: torch.device) -> Examples:
        return replace(self, **{k: v.to(device) for k, v in vars(self).items() if torch.is_tensor(v)})  # type: ignore[arg-type]

    def batch(self, ids: Tensor, generator: torch.Generator | None = None) -> Batch:
        """The examples `ids`, augmented if there is a generator to do it with."""
        if isinstance(self.images, ImageFiles):
            images = torch.from_numpy(pixels(self.images[ids])).to(ids.device)
        else:
            images = self.images.index_select(0, ids)

        def view(images: Tensor = images) -> Tensor:
            if generator is not None and self.augment != "none":
                images = shift_and_flip(images, self.augment, generator, self.margin)
            elif edge := self.margin:
                images = images[:, edge:-edge, edge:-edge]
            return ((images - self.mean) / self.std).permute(0, 3, 1, 2)

        def strong() -> Tensor:
            # Data that is not even shifted has no invariances that we know of.
            return mask(view()) if self.augment == "none" else view(distort(images))

        return Batch(ids, view(), self.labels[ids], view, strong)

    def in_order(self, ids: Tensor | None = None) -> Iterator[Batch]:
        ids = torch.arange(len(self), device=self.labels.device) if ids is None else ids
        return map(self.batch, ids.split(self.inference_batch))
