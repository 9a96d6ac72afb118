"""A trial's config: flat `section.option` settings in, validated and fully resolved options out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from noisylab.data import DATASETS, NOISES, DataOptions
from noisylab.data.sets import Source
from noisylab.errors import InputError, nearest
from noisylab.methods import METHODS, Utilization
from noisylab.models import MODELS
from noisylab.options import INCIDENTAL, Options, Range, option, parse
from noisylab.registry import Registry
from noisylab.transition import TRANSITIONS, FixedTransition

Settings = Mapping[str, Any]
SHORT_RUN = 64


class TrainOptions(Options):
    epochs: int = option(30, "Epochs after the warm-up.", ge=1, le=100_000)
    warmup: int = option(
        None,
        "Epochs of plain cross-entropy first. Default: the paper's for the estimator or method, "
        f"scaled down in runs of under {SHORT_RUN} epochs.",
        ge=0,
        le=100_000,
    )
    batch_size: int = option(128, "Examples per step.", ge=2)
    optimizer: Literal["adam", "sgd"] = option("adam", "SGD has momentum 0.9.")
    lr: float = option(1e-3, "Learning rate.", gt=0, le=1e30, search=Range(low=1e-4, high=1e-2, log=True))
    weight_decay: float = option(0.0, "L2 penalty.", ge=0, search=Range(low=1e-5, high=1e-2, log=True))
    schedule: Literal["constant", "cosine"] = option("constant", "Course of the rate after the warm-up.")
    precision: Literal["auto", "float32", "bfloat16"] = option(
        "auto", "`auto` is bfloat16 for convolutional models on hardware that has it."
    )
    device: str = option("auto", "`auto`, `cpu`, `cuda` or `cuda:N`.", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    threads: int | None = option(None, "CPU threads. Default: all for one trial, a share in a study.", ge=1)
    checkpoint_seconds: float = option(60.0, "Save after an epoch if this long has passed since the last time.", ge=0)
    diagnostics: bool = option(True, "Write `diagnostics.json` when the trial ends.")


class ValidationOptions(Options):
    score: Literal["plain", "corrected"] = option(
        "corrected", "What picks epochs and ranks trials: accuracy on the noisy labels, or that corrected by T."
    )
    transition: str = option("hoc", "The estimator of the T that corrects the score.")
    model: str = option(None, "The backbone that it warms up. Default: `mlp` for grey images, else `resnet18`.")
    warmup: int = option(3, "The length of that warm-up.", ge=1)


class Top(Options):
    seed: int = option(0, "Fixes the noise, the split, the initial weights and the batch order.", ge=0)


PLAIN: dict[str, type[Options]] = {"data": DataOptions, "train": TrainOptions, "validation": ValidationOptions}
# Sections whose options depend on a choice, such as method.name.
CHOSEN: dict[str, Registry] = {"noise": NOISES, "model": MODELS, "transition": TRANSITIONS, "method": METHODS}


@dataclass(frozen=True)
class Component:
    name: str
    kind: Any  # the registered class; carrying it lets a worker run a user's own
    options: Any


@dataclass(frozen=True)
class TrialConfig:
    seed: int
    data: DataOptions
    noise: Component
    model: Component
    transition: Component | None  # only for methods that take an estimator
    method: Component
    train: TrainOptions
    validation: ValidationOptions

    def components(self) -> dict[str, Component]:
        return {section: part for section in CHOSEN if (part := getattr(self, section))}

    def flat(self, identity: bool = False) -> dict[str, Any]:
        """Every setting; with `identity`, what decides the result, in place of paths and devices."""
        flat: dict[str, Any] = {"seed": self.seed}
        for section in ("data", *CHOSEN, "train", "validation"):
            part = getattr(self, section)
            if isinstance(part, Component):
                flat[CHOSEN[section].key], part = part.name, part.options
            if part is not None:
                values = part.identity() if identity else part.model_dump(mode="json")
                flat |= {f"{section}.{name}": value for name, value in values.items()}
        return {key: value for key, value in flat.items() if not (identity and key in INCIDENTAL)}


def known_keys() -> set[str]:
    keys = {"seed"} | {f"{section}.{name}" for section, kind in PLAIN.items() for name in kind.model_fields}
    for section, registry in CHOSEN.items():
        keys |= {registry.key} | {f"{section}.{o}" for name in registry for o in registry.options(name).model_fields}
    return keys


def check_key(key: str) -> None:
    keys = known_keys()
    if key not in keys:
        # A bare option name, a key of a known section, or else anything alike.
        meant = [known for known in keys if known.partition(".")[2] == key]
        meant = meant or [known for known in keys if known.partition(".")[0] == key.partition(".")[0]]
        raise InputError(f"Unknown key {key}. {nearest(key, meant or keys)}")


def _source(settings: Settings) -> Source:
    return DATASETS[str(settings.get("data.name", "digits")).lower()]


def chosen_names(settings: Settings) -> dict[str, str]:
    """The noise, model, estimator and method that these settings choose, defaults included."""
    defaults = {"noise": "none", "model": _source(settings).model, "transition": "dualt", "method": "ce"}
    return {section: str(settings.get(CHOSEN[section].key, name)).lower() for section, name in defaults.items()}


def options_of(settings: Settings) -> dict[str, type[Options]]:
    """The option class of each section that applies to these settings."""
    names = chosen_names(settings)
    classes = PLAIN | {section: CHOSEN[section].options(name) for section, name in names.items()}
    if not issubclass(METHODS[names["method"]], Utilization):
        del classes["transition"]
    return classes


def applies(key: str, classes: Mapping[str, type[Options]]) -> bool:
    section, _, name = key.partition(".")
    if section in classes:
        return name in classes[section].model_fields or (section in CHOSEN and key == CHOSEN[section].key)
    return key == "seed"


def refuse_misplaced(key: str, settings: Settings) -> None:
    """Explain why a key is no option of what these settings choose."""
    check_key(key)
    section, _, option_name = key.partition(".")
    names, classes, registry = chosen_names(settings), options_of(settings), CHOSEN[section]
    if section not in classes:
        users = sorted(name for name, kind in METHODS.items() if issubclass(kind, Utilization))
        raise InputError(
            f"method.name={names['method']} uses no estimator, so it has no {key}. These do: {', '.join(users)}."
        )
    owners = sorted(name for name in registry if option_name in registry.options(name).model_fields)
    own = ", ".join(f"{section}.{name}" for name in classes[section].model_fields) or "none"
    raise InputError(
        f"{registry.key}={names[section]} has no option {key}; that belongs to {', '.join(owners)}. Its own: {own}."
    )


def resolve(settings: Settings) -> TrialConfig:
    names, classes = chosen_names(settings), options_of(settings)
    values: dict[str, dict[str, Any]] = {section: {} for section in classes}
    for key, value in settings.items():
        section, _, name = key.partition(".")
        # Scripts loop over methods under one transition.name, so a method with no estimator lets it pass.
        if key == "seed" or any(key == registry.key for registry in CHOSEN.values()):
            continue
        if not applies(key, classes):
            refuse_misplaced(key, settings)
        if value is not None:
            values[section][name] = value
    values["validation"].setdefault("model", _source(settings).scoring_model)
    options: dict[str, Any] = {section: parse(kind, values[section], section) for section, kind in classes.items()}
    parts = {s: Component(name, CHOSEN[s][name], options[s]) for s, name in names.items() if s in classes}
    method, transition = parts["method"], parts.get("transition")

    train = options["train"]
    if train.warmup is None:
        warmup = math.ceil((transition or method).kind.warmup * min(1, train.epochs / SHORT_RUN))
        train = train.model_copy(update={"warmup": warmup})
    config = TrialConfig(
        parse(Top, {"seed": settings.get("seed", 0)}).seed,
        options["data"],
        parts["noise"],
        parts["model"],
        transition,
        method,
        train,
        options["validation"],
    )
    _check_together(config)
    return config


def _check_together(config: TrialConfig) -> None:
    config.noise.options.check(config.data.name)
    if config.transition:
        config.transition.options.check(DATASETS[config.data.name].class_names)
        if config.transition.kind.needs_warmup and not config.train.warmup:
            raise InputError(f"transition.name={config.transition.name} needs train.warmup of 1 or more.")
    if config.method.options.needs_warmup and not config.train.warmup:
        raise InputError(f"method.name={config.method.name} needs train.warmup of 1 or more with these options.")
    if config.validation.model not in MODELS:
        raise InputError(f"validation.model={config.validation.model} is not valid. {nearest('', MODELS)}")
    scorers = [name for name, kind in TRANSITIONS.items() if issubclass(kind, FixedTransition) and name != "file"]
    if config.validation.transition not in scorers:
        name = config.validation.transition
        raise InputError(f"validation.transition={name} is not valid. {nearest(name, scorers)}")
