"""The one training loop. It owns backward passes, optimizers, precision and randomness."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from noisylab.config.trial_config import TrialConfig
from noisylab.data import Batch, DataStore, Examples, TrueNoise
from noisylab.devices import choose_device
from noisylab.errors import InputError
from noisylab.methods import Method, Phase
from noisylab.mistakes import mistake_in
from noisylab.models import ComputeSpec
from noisylab.models.average import Average, running_statistics
from noisylab.seeding import derive, seeded, torch_stream
from noisylab.task import RunLength, Task
from noisylab.training.capture import CapturedStep, Step, allows_capture
from noisylab.training.hardware import choose_dtype
from noisylab.user_code import is_built_in, is_users


class Trainer:
    """Every random stream derives from (seed, epoch, purpose), so state at an epoch's end is complete."""

    def __init__(self, config: TrialConfig, examples: Examples, true_noise: TrueNoise | None = None) -> None:
        self.seed, self.options = config.seed, config.train
        self.optimizer, self.schedule = config.optimizer.options, config.schedule.options
        self.device = choose_device(config.train.device)
        self.examples = examples.to(self.device)
        self.method = self._build_method(config, true_noise)
        self.users_modules = [module for module in self.method.modules() if is_users(type(module))]
        self.phases = self.method.phases()
        self.length = config.length
        if sum(phase.epochs for phase in self.phases) != self.length:
            raise InputError(f"The phases of method.name={config.method.name} must add up to {self.length} epochs.")
        self.optimizers = self._build_optimizers()
        self.weights = [weight for group in self.optimizers[0].param_groups for weight in group["params"]]
        self._full_rates = [group["lr"] for group in self.optimizers[0].param_groups]
        averaged = [*self.weights, *running_statistics(self.method)] if config.train.average else []
        self.average = Average(averaged, config.train.average * self.length * len(examples) / config.train.batch_size)
        self.finished = 0  # epochs, the warm-up included
        self.generator = torch.Generator(self.device)  # of batch order and augmentation, the same for all methods
        kinds = [part.kind for part in (config.method, config.transition, config.optimizer) if part]
        can_capture = self.device.type == "cuda" and not examples.on_disk and all(map(allows_capture, kinds))
        self.captures = config.train.graphs and can_capture
        self._captured: tuple[object, CapturedStep] | None = None

    @classmethod
    def of(cls, config: TrialConfig, store: DataStore) -> Trainer:
        """On the config's own training split."""
        splits = config.splits(store)
        return cls(config, splits.train, splits.truth.noise)

    @property
    def epoch(self) -> int:
        return self.finished - self.options.warmup

    @property
    def phase(self) -> Phase:
        """The phase of the coming epoch."""
        return next(phase for phase, start in self._starts() if self.finished < start + phase.epochs)

    @property
    def notice(self) -> str:
        """What the user should know of its speed."""
        return self._captured[1].refusal if self._captured else ""

    @property
    def is_extendable(self) -> bool:
        """Whether a longer run would have trained just the same so far."""
        scales_with_length = self.options.average or self.options.lr_warmup or self.options.schedule != "constant"
        return not (scales_with_length or self.method.task.length.was_read)

    def prepare(self) -> None:
        """Prepare the phases that begin now. Call it once at the start and once after each epoch."""
        with seeded(self.device, self.seed, self.finished, "prepare"):
            for phase, start in self._starts():
                if phase.prepare and start == self.finished:
                    phase.prepare(self)

    def run_epoch(self) -> float:
        """Train for one epoch. Returns the mean loss."""
        phase = self.phase
        self._set_learning_rate()
        self.generator.manual_seed(derive(self.seed, self.finished, "batches"))
        with seeded(self.device, self.seed, self.finished, "method"):
            streams = phase.plan(self) if phase.plan else None
            if torch.is_tensor(streams):
                raise mistake_in(phase.plan, "`plan` must return a list of streams. For one, return [ids].")
            streams = streams or [torch.randperm(len(self.examples), generator=self.generator, device=self.device)]
            self.method.train()
            if len({len(stream) for stream in streams}) > 1 or any(stream.dim() != 1 for stream in streams):
                raise mistake_in(phase.plan, "`plan` must return a list of equally long vectors of example ids.")
            loss = self._pass(self._step_of(phase, len(streams[0])), streams)
            if phase.review:
                phase.review(self)
        self.finished += 1
        return loss.item()

    def run(self, epochs: int | None = None) -> Method:
        """Train for that many epochs (default: all) with no evaluation. The method then holds its final weights."""
        while self.finished < min(epochs or self.length, self.length):
            self.prepare()  # not after the last epoch, where it might start the network afresh
            self.run_epoch()
        self.average.swap()
        return self.method.eval()

    @torch.no_grad()
    def infer(self, read: Callable[[Batch], Tensor], ids: Tensor | None = None) -> Tensor:
        self.method.eval()
        return torch.cat([read(batch) for batch in self.examples.in_order(ids)])

    def fit(self, module: nn.Module, loss: Callable[[Batch], Tensor], ids: Tensor, epochs: int) -> None:
        optimizer = self._main_optimizer(module.parameters())
        generator = torch_stream(self.device, torch.randint(2**62, ()).item())
        self.method.eval()
        module.train()
        for _ in range(epochs):
            order = ids[torch.randperm(len(ids), generator=generator, device=self.device)]
            self._pass(functools.partial(self.step, loss, [optimizer], generator), [order])

    def reinitialize(self, module: nn.Module, fresh: nn.Module) -> None:
        module.load_state_dict(fresh.state_dict())
        for parameter in module.parameters():
            self.optimizers[0].state.pop(parameter, None)
        self.average.restart()

    def state_dict(self) -> dict[str, Any]:
        optimizers = [optimizer.state_dict() for optimizer in self.optimizers]
        state = {"finished": self.finished, "method": self.method.state_dict(), "optimizers": optimizers}
        state |= {"average": self.average.tensors, "averaged_steps": self.average.steps}
        return state | {"extendable": self.is_extendable}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.finished = state["finished"]
        self.method.task.length.was_read |= not state.get("extendable")
        self.method.load_state_dict(state["method"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=False):
            optimizer.load_state_dict(saved)
        self.average.restore(state.get("average", []), state.get("averaged_steps", 0))

    def step(
        self,
        loss: Callable[..., Tensor],
        optimizers: Sequence[torch.optim.Optimizer],
        generator: torch.Generator,
        *ids: Tensor,
    ) -> Tensor:
        """From example ids to updated weights. Nothing in here reads a value back from the device."""
        value = loss(*(self.examples.batch(part, generator) for part in ids))
        if not torch.is_tensor(value) or value.numel() != 1:
            got = f"the shape {list(value.shape)}" if torch.is_tensor(value) else f"a {type(value).__name__}"
            raise mistake_in(self._author_of(loss), f"the loss must be a tensor of one number, but is {got}.")
        if not value.requires_grad:  # the method has found nothing to learn from
            return value
        value.backward()
        for name, buffer in self._users_buffers():
            if buffer.grad_fn:
                what = f"the buffer {name} holds on to a step's gradient. Store `values.detach()` in it."
                raise mistake_in(self._author_of(loss), what)
        self.method.adjust_gradients()
        if self.options.clip:
            nn.utils.clip_grad_norm_(self.weights, self.options.clip)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return value.detach()

    def _users_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return (named for module in self.users_modules for named in module.named_buffers(recurse=False))

    def _author_of(self, loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """A built-in loss may only pass on what the user's `loss` or `risk` has returned."""
        candidates = loss, self.method.loss, getattr(self.method, "risk", loss)
        return next((function for function in candidates if not is_built_in(function)), loss)

    def _step_of(self, phase: Phase, examples: int) -> Step:
        step = functools.partial(self.step, phase.loss, self.optimizers, self.generator)
        if self.finished < self.options.lr_warmup * self.length:
            return self._with_rising_rate(step, math.ceil((examples - 1) / self.options.batch_size))
        if not self.captures:
            return step
        frozen = phase.name, self.optimizers[0].param_groups[0]["lr"]  # a graph has these built in
        if self._captured is None or (self._captured[0] != frozen and not self.notice):
            self._captured = frozen, CapturedStep(self.method, self.optimizers, self.generator)
        return functools.partial(self._captured[1], step)

    def _with_rising_rate(self, step: Step, steps: int) -> Step:
        counter = itertools.count(1)

        def rising(*ids: Tensor) -> Tensor:
            epochs_done = self.finished + next(counter) / steps
            self._set_learning_rate(min(1, epochs_done / (self.options.lr_warmup * self.length)))
            return step(*ids)

        return rising

    def _pass(self, step: Step, streams: Sequence[Tensor]) -> Tensor:
        total, steps = torch.zeros((), device=self.device), 0
        for ids in zip(*(batches_of(stream, self.options.batch_size) for stream in streams), strict=True):
            total, steps = total + step(*ids), steps + 1
            self.average.update()
        return total / max(steps, 1)

    def _starts(self) -> Iterator[tuple[Phase, int]]:
        return zip(self.phases, itertools.accumulate((p.epochs for p in self.phases), initial=0), strict=False)

    def _build_method(self, config: TrialConfig, true_noise: TrueNoise | None = None) -> Method:
        told = any(part.options.uses_true_noise for part in config.components().values())
        task = Task(
            classes=config.dataset.classes,
            shape=self.examples.shape,
            labels=self.examples.labels,
            warmup=config.train.warmup,
            length=RunLength(config.train.epochs),
            batch_size=config.train.batch_size,
            backbone=config.model.options,
            compute=ComputeSpec(self.device.type, choose_dtype(config, self.device)),
            true_noise=true_noise if told else None,
        )
        with seeded(self.device, self.seed, "weights"):
            return config.method.build(task, config.transition).to(self.device)

    def _build_optimizers(self) -> list[torch.optim.Optimizer]:
        others = [spec.build() for spec in self.method.optimizers()]
        taken = {p for optimizer in others for p in optimizer.param_groups[0]["params"]}
        return [self._main_optimizer(p for p in self.method.parameters() if p not in taken), *others]

    def _main_optimizer(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        return self.optimizer.build(list(parameters), self.options)

    def _set_learning_rate(self, risen: float = 1) -> None:
        steady = self.method.steady_epochs()
        progress = max(self.epoch - steady, 0) / max(self.options.epochs - steady, 1)
        for group, rate in zip(self.optimizers[0].param_groups, self._full_rates, strict=True):
            group["lr"] = rate * risen * self.schedule.factor(progress, self.options)


def batches_of(ids: Tensor, size: int) -> list[Tensor]:
    """Batch norm cannot train on one example, so a last one joins the batch before it."""
    return list(ids.tensor_split(list(range(size, len(ids) - 1, size)))) if len(ids) > 1 else []
