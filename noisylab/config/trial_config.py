"""A trial's config: every option, validated and with its default filled in."""

from dataclasses import dataclass, replace
from typing import Any

from noisylab.config.options import TrainOptions, ValidationOptions
from noisylab.config.recipes import Settings
from noisylab.data import NOISES, DataOptions, DataStore
from noisylab.data.dataset import DatasetInfo
from noisylab.data.splits import Splits
from noisylab.methods import METHODS, Method
from noisylab.metrics import Metric
from noisylab.models import MODELS
from noisylab.optimizers import OPTIMIZERS, SCHEDULES
from noisylab.options import INCIDENTAL, Options, parse
from noisylab.registry import Registry
from noisylab.task import Task
from noisylab.transition import TRANSITIONS

FIXED_SECTIONS: dict[str, type[Options]] = {"data": DataOptions, "train": TrainOptions, "validation": ValidationOptions}
# Sections whose options depend on a choice, such as method.name.
CHOSEN: dict[str, Registry] = {"noise": NOISES, "model": MODELS, "transition": TRANSITIONS, "method": METHODS}
CHOSEN |= {"optimizer": OPTIMIZERS, "schedule": SCHEDULES}


@dataclass(frozen=True)
class Component:
    name: str
    kind: Any  # the registered class; carrying it lets a worker run a user's own
    options: Any

    @classmethod
    def of(cls, section: str, name: str, settings: Settings) -> Component:
        registry = CHOSEN[section]
        values = section_of({key: value for key, value in settings.items() if key != registry.key}, section)
        return cls(name, registry[name], parse(registry.options(name), values, section))

    def build(self, task: Task, estimator: Component | None) -> Method:
        """For a method: the module itself, with its estimator if it takes one."""
        return self.kind(self.options, task, *((estimator.kind, estimator.options) if estimator else ()))


@dataclass(frozen=True)
class TrialConfig:
    seed: int
    recipe: str
    data: DataOptions
    dataset: DatasetInfo
    noise: Component
    model: Component
    transition: Component | None  # only for methods that take an estimator
    method: Component
    optimizer: Component
    schedule: Component
    metrics: dict[str, type[Metric]]
    train: TrainOptions
    validation: ValidationOptions

    def components(self) -> dict[str, Component]:
        return {section: part for section in CHOSEN if (part := getattr(self, section))}

    @property
    def kinds(self) -> list[type]:
        return list(self.classes().values())

    def classes(self) -> dict[str, Any]:
        """Every registered class that the trial uses, by its part."""
        classes = {section: part.kind for section, part in self.components().items()}
        classes |= {f"metric {name}": kind for name, kind in self.metrics.items()}
        return classes | ({"data": self.dataset.source} if self.dataset.source else {})

    def splits(self, store: DataStore) -> Splits:
        return store.splits(self.data, self.noise.options, self.seed, self.train.device)

    @property
    def gives_vectors(self) -> bool:
        return self.data.gives_vectors(self.dataset)

    @property
    def length(self) -> int:
        """In epochs, the warm-up included."""
        return self.train.warmup + self.train.epochs

    def with_epochs(self, epochs: int) -> TrialConfig:
        return replace(self, train=self.train.model_copy(update={"epochs": epochs}))

    def flat(self, identity: bool = False) -> dict[str, Any]:
        """Every setting; with `identity`, what decides the result, in place of paths and devices."""
        flat: dict[str, Any] = {"seed": self.seed} | ({} if identity else {"recipe": self.recipe})
        for section in dict.fromkeys(
            ("data", "noise", "model", "transition", "method", "train", *CHOSEN, "validation")
        ):
            part = getattr(self, section)
            if isinstance(part, Component):
                flat[CHOSEN[section].key], part = part.name, part.options
            if part is not None:
                values = part.identity() if identity else part.model_dump(mode="json")
                flat |= {f"{section}.{name}": value for name, value in values.items()}
        return {key: value for key, value in flat.items() if not (identity and key in INCIDENTAL)}


def section_of(settings: Settings, section: str) -> dict[str, Any]:
    parts = ((*key.partition(".")[::2], value) for key, value in settings.items() if value is not None)
    return {name: value for own, name, value in parts if own == section}
