"""Moving averages of a network's weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn


def running_statistics(module: nn.Module) -> list[Tensor]:
    return [buffer for name, buffer in module.named_buffers() if name.endswith(("running_mean", "running_var"))]


def move_toward(average: Sequence[Tensor], current: Sequence[Tensor], decay: float) -> None:
    get_ema_multi_avg_fn(decay)(list(average), list(current), None)


class Average:
    """A plain mean at first, and then an exponential one that spans about `span` steps."""

    def __init__(self, current: Sequence[Tensor], span: float) -> None:
        self.current, self.span = current, max(span, 1)
        self.tensors, self.steps = [tensor.detach().clone() for tensor in current], 0

    def update(self) -> None:
        if self.tensors:
            self.steps += 1
            move_toward(self.tensors, self.current, 1 - 1 / min(self.steps, self.span))

    def restart(self) -> None:
        """Forget all weights so far, from the next step on."""
        self.steps = 0

    @torch.no_grad()
    def restore(self, tensors: Sequence[Tensor], steps: int) -> None:
        """Without tensors, the module's own are the average: that is how a finished trial is stored."""
        self.steps = steps
        for kept, saved in zip(self.tensors, tensors or self.current, strict=True):
            kept.copy_(saved)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Let the module hold the average for a while."""
        self.swap()
        try:
            yield
        finally:
            self.swap()

    @torch.no_grad()
    def swap(self) -> None:
        for kept, live in zip(self.tensors, self.current, strict=True):
            held = live.clone()
            live.copy_(kept)
            kept.copy_(held)
