"""A whole training step as one CUDA graph, which spares the GPU hundreds of kernel launches a step."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from noisylab.methods import Method
from noisylab.user_code import is_built_in

Step = Callable[..., Tensor]  # from one tensor of example ids per stream to the loss
EAGER_STEPS = 3  # these create the optimizers' state and let cuDNN choose its kernels
logger = logging.getLogger(__name__)


def allows_capture(kind: type) -> bool:
    """A user's class must say so itself. State kept in plain attributes would silently freeze in a graph."""
    if is_built_in(kind):
        return getattr(kind, "capturable", True)
    return vars(kind).get("capturable", False)


def record_graph(step: Step, ids: Sequence[Tensor], generator: torch.Generator) -> Callable[[], Tensor]:
    """A function that replays the step on whatever `ids` then hold. Recording runs nothing."""
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)
    with torch.cuda.device(generator.device), torch.cuda.graph(graph):
        loss = step(*ids)

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


class CapturedStep:
    """The step, replayed from a graph once that has shown itself to do what the eager step does."""

    def __init__(
        self, step: Step, module: Method, optimizers: Sequence[torch.optim.Optimizer], generator: torch.Generator
    ) -> None:
        self.step, self.module, self.optimizers, self.generator = step, module, optimizers, generator
        self.ids: list[Tensor] = []
        self.replay: Callable[[], Tensor] | None = None
        self.eager_steps, self.refused = 0, False

    def __call__(self, *ids: Tensor) -> Tensor:
        self.ids = self.ids or [part.clone() for part in ids]
        if self.refused or ids[0].shape != self.ids[0].shape:  # the last batch of an epoch is shorter
            return self.step(*ids)
        for held, part in zip(self.ids, ids, strict=True):
            held.copy_(part)
        self.eager_steps += 1
        if self.replay is None and self.eager_steps > EAGER_STEPS:
            self._capture()
        return self.replay() if self.replay else self.step(*ids)

    def _capture(self) -> None:
        """Take one step each way from the same state, compare, and leave the state as it was."""
        state = [*self.module.state_dict().values()]
        state += self.module.task.logbook.totals.values()
        state += [v for o in self.optimizers for kept in o.state.values() for v in kept.values() if torch.is_tensor(v)]
        device = self.generator.device
        shared = torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else torch.default_generator
        before, streams = [t.clone() for t in state], {g: g.get_state() for g in (self.generator, shared)}

        def rewind() -> None:
            for tensor, saved in zip(state, before, strict=True):
                tensor.copy_(saved)
            for generator, saved in streams.items():
                generator.set_state(saved)
            self.module.zero_grad()

        def outcome(step: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
            loss = step().clone()
            moved = [(now - then).flatten() for now, then in zip(state, before, strict=True) if now.dim() > 1]
            rewind()
            return loss, torch.cat([part.float() for part in moved])

        try:
            loss, change = outcome(lambda: self.step(*self.ids))
            self._allow_capture(True)
            replay = record_graph(self.step, self.ids, self.generator)
            rewind()
            replayed_loss, replayed_change = outcome(replay)
            # Kernels that add in no fixed order differ a little even between two eager steps.
            if not torch.isclose(loss, replayed_loss, rtol=1e-2, atol=1e-3):
                raise RuntimeError(f"its loss is {replayed_loss:.4g}, not {loss:.4g}")
            if not (change - replayed_change).norm() <= 0.1 * change.norm():
                raise RuntimeError("it updates the weights differently")
            self.replay = replay
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            logger.warning("The step runs without a CUDA graph, and so more slowly: %s", str(error).splitlines()[0])
            self.refused = True
            rewind()
        finally:
            self._allow_capture(False)  # a checkpoint must also load on a CPU

    def _allow_capture(self, allowed: bool) -> None:
        for group in (group for optimizer in self.optimizers for group in optimizer.param_groups):
            if "capturable" in group:
                group["capturable"] = allowed
