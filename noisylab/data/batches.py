"""Examples that live on the device, and batches augmented as a whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

INFERENCE_BATCH = 500


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # [B] positions in the training set
    x: Tensor  # [B, channels, H, W] network inputs
    y: Tensor  # [B] observed labels
    view: Callable[[], Tensor]  # the same examples, augmented afresh


@dataclass(frozen=True)
class Examples:
    images: Tensor  # [N, H, W, channels] on a scale of 0 to 255
    labels: Tensor
    mean: Tensor  # [channels]; inputs are (image - mean) / std
    std: Tensor
    augment: str = "none"

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> tuple[int, ...]:
        _, height, width, channels = self.images.shape
        return channels, height, width

    def to(self, device: torch.device) -> "Examples":
        tensors = {name: getattr(self, name).to(device) for name in ("images", "labels", "mean", "std")}
        return replace(self, **tensors)

    def batch(self, ids: Tensor, generator: torch.Generator | None = None) -> Batch:
        """The examples `ids`, augmented if there is a generator to do it with."""
        images = self.images.index_select(0, ids)

        def view() -> Tensor:
            if generator is None or self.augment == "none":
                return self._inputs(images)
            return self._inputs(shift_and_flip(images, self.augment == "flip-crop", generator))

        return Batch(ids, view(), self.labels[ids], view)

    def in_order(self, ids: Tensor | None = None) -> Iterator[Batch]:
        ids = torch.arange(len(self), device=self.labels.device) if ids is None else ids
        return map(self.batch, ids.split(INFERENCE_BATCH))

    def _inputs(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.std).permute(0, 3, 1, 2)


def shift_and_flip(images: Tensor, flip: bool, generator: torch.Generator) -> Tensor:
    """Pad by an eighth of the side (4 of 32 pixels), then crop and mirror each image in a single gather."""
    count, height, width, _ = images.shape
    pad, device = max(1, height // 8), images.device
    top, left = torch.randint(2 * pad + 1, (2, count, 1), generator=generator, device=device)
    rows, columns = top + torch.arange(height, device=device), left + torch.arange(width, device=device)
    if flip:
        mirrored = torch.rand(count, 1, generator=generator, device=device) < 0.5
        columns = torch.where(mirrored, columns.flip(1), columns)
    padded = F.pad(images, (0, 0, pad, pad, pad, pad))
    return padded[torch.arange(count, device=device)[:, None, None], rows[:, :, None], columns[:, None, :]]
