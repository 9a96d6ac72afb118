"""A whole training step as one CUDA graph, which spares the GPU hundreds of kernel launches a step."""

import gc
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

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
    graph, device = torch.cuda.CUDAGraph(), generator.device
    if hasattr(graph, "register_generator_state"):
        with warnings.catch_warnings(action="ignore"):  # newer versions do it by themselves
            graph.register_generator_state(generator)
    # After a failed capture, torch leaves its own stream current. The outer block puts ours back.
    with _no_collection(), torch.cuda.device(device), torch.cuda.stream(torch.cuda.current_stream(device)):  # noqa: SIM117
        with torch.cuda.graph(graph, stream=torch.cuda.Stream(device)):
            loss = step(*ids)

    def replay() -> Tensor:
        graph.replay()
        return loss

    return replay


@contextmanager
def _no_collection() -> Iterator[None]:
    """Freeing another graph would spoil the capture."""
    was_enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class CapturedStep:
    """Replays a step from a graph, once that has shown itself to do what the eager step does.

    The step comes with each call. Holding it would tie the graph to its trainer in a cycle.
    """

    def __init__(self, module: Method, optimizers: Sequence[torch.optim.Optimizer], generator: torch.Generator) -> None:
        self.module, self.optimizers, self.generator = module, optimizers, generator
        self.ids: list[Tensor] = []
        self.replay: Callable[[], Tensor] | None = None
        self.eager_steps, self.refusal = 0, ""

    def __call__(self, step: Step, *ids: Tensor) -> Tensor:
        self.ids = self.ids or [part.clone() for part in ids]
        if self.refusal or ids[0].shape != self.ids[0].shape:  # the last batch of an epoch is shorter
            return step(*ids)
        for held, part in zip(self.ids, ids, strict=True):
            held.copy_(part)
        self.eager_steps += 1
        if self.replay is None and self.eager_steps > EAGER_STEPS:
            self._capture(step)
        return self.replay() if self.replay else step(*ids)

    def _capture(self, step: Step) -> None:
        """Take one step each way from the same state, compare, and leave the state as it was."""
        state = [*self.module.state_dict().values()]
        state += self.module.task.logbook.totals.values()
        state += [v for o in self.optimizers for kept in o.state.values() for v in kept.values() if torch.is_tensor(v)]
        device = self.generator.device
        shared = torch.cuda.default_generators[device.index or 0] if device.type == "cuda" else torch.default_generator
        before, streams = [t.clone() for t in state], {g: g.get_state() for g in (self.generator, shared)}
        spares = {generator: generator.clone_state() for generator in streams if device.type == "cuda"}

        def rewind() -> None:
            for tensor, saved in zip(state, before, strict=True):
                tensor.copy_(saved)
            for generator, saved in streams.items():
                generator.set_state(saved)
            self.module.zero_grad()

        def outcome(once: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
            loss = once().clone()
            moved = [(now - then).flatten() for now, then in zip(state, before, strict=True) if now.dim() > 1]
            rewind()
            return loss, torch.cat([part.float() for part in moved])

        try:
            loss, change = outcome(lambda: step(*self.ids))
            self._allow_capture(True)
            replay = record_graph(step, self.ids, self.generator)
            rewind()
            replayed_loss, replayed_change = outcome(replay)
            # Kernels that add in no fixed order differ a little even between two eager steps.
            if not torch.isclose(loss, replayed_loss, rtol=1e-2, atol=1e-3):
                raise RuntimeError(f"its loss is {replayed_loss:.4g}, not {loss:.4g}")
            if not (change - replayed_change).norm() <= 0.1 * change.norm():
                raise RuntimeError("it updates the weights differently")
            self.replay = replay
        except Exception as error:  # running out of memory too: the eager step needs less
            cause = str(error).partition("\n")[0]
            self.refusal = f"The step runs without a CUDA graph, and so more slowly: {cause}"
            logger.warning(self.refusal)
            for generator, spare in spares.items():
                generator.graphsafe_set_state(spare)  # its own state may be stuck in the capture
            rewind()
        finally:
            self._allow_capture(False)  # a checkpoint must also load on a CPU

    def _allow_capture(self, allowed: bool) -> None:
        for group in (group for optimizer in self.optimizers for group in optimizer.param_groups):
            if "capturable" in group:
                group["capturable"] = allowed
