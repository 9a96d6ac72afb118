"""From flat settings to a config: defaults in layers, then the checks that span sections."""

import math
from collections.abc import Mapping
from typing import Any

from noisylab.config.option_lookup import applies, chosen_names, data_of, options_of, refuse_misplaced, root_options
from noisylab.config.options import SHORT_RUN
from noisylab.config.recipes import Settings, default_layers, layered
from noisylab.config.trial_config import CHOSEN, FIXED_SECTIONS, Component, TrialConfig, section_of
from noisylab.data import DataStore
from noisylab.data.dataset import DatasetInfo
from noisylab.data.splits import knows_truth
from noisylab.errors import InputError, nearest
from noisylab.methods import METHODS
from noisylab.metrics import METRICS
from noisylab.models import MODELS
from noisylab.options import parse
from noisylab.transition import TRANSITIONS, FixedTransition, hoc

FULL_WARMUP = "warmup"  # in a method's `paper_many_classes`, what replaces its attribute of that name


def resolve(settings: Settings, store: DataStore) -> TrialConfig:
    """The store says what is known of the data. It reads a user's files for that, but no built-in set."""
    names, classes = chosen_names(settings, store), options_of(settings, store)
    for key in settings:
        # Scripts loop over methods under one transition.name, so a method with no estimator lets it pass.
        if key != TRANSITIONS.key and not applies(key, classes):
            refuse_misplaced(key, settings, store)
    root, info = root_options(settings), store.info(data_of(settings).ref)
    settings = _with_defaults(settings, names, info)
    sections: dict[str, Any] = {s: parse(kind, section_of(settings, s), s) for s, kind in FIXED_SECTIONS.items()}
    sections |= {s: Component.of(s, name, settings) if s in classes else None for s, name in names.items()}
    if (train := sections["train"]).warmup is None:
        warmup = settings.get(FULL_WARMUP, (sections["transition"] or sections["method"]).kind.warmup)
        sections["train"] = train.model_copy(update={"warmup": math.ceil(warmup * min(1, train.epochs / SHORT_RUN))})
    metrics = {name: METRICS[name] for name in (train.metrics or "").split(",") if name}
    config = TrialConfig(root.seed, root.recipe, dataset=info, metrics=metrics, **sections)
    _check_together(config)
    return config


def _with_defaults(settings: Settings, names: Mapping[str, str], info: DatasetInfo) -> dict[str, Any]:
    """The data's defaults, under the method's, the recipe's and the model's, under the settings."""
    recipe, model, method = root_options(settings).recipe, MODELS[names["model"]], METHODS[names["method"]]
    data = data_of(layered([model.defaults, settings]))
    of_data = {
        "data.augment": "none" if data.gives_vectors(info) else info.augment,
        "validation.model": "mlp" if data.gives_vectors(info) else info.scoring_model,
        "validation.transition": "hoc" if info.classes <= hoc.QUICK_CLASSES else "dualt",
    }
    merged = layered([of_data, *default_layers(recipe, model, method, data, info), settings])
    return merged | {CHOSEN[section].key: name for section, name in names.items()}


def _check_together(config: TrialConfig) -> None:
    data, info = config.data, config.dataset
    data.check(info)
    config.noise.options.check(data.name, info)
    if config.gives_vectors and config.model.options.convolutional:
        raise InputError(
            f"model.name={config.model.name} needs pixels, but these inputs are vectors. Use mlp or linear."
        )
    for section, part in config.components().items():
        if part.options.uses_true_noise and not knows_truth(info, config.noise.options):
            raise InputError(f"The true noise of {data.name} is not known, so the {section} cannot be `oracle`.")
    if config.train.nesterov and (config.optimizer.name in ("adam", "adamw") or not config.train.momentum):
        raise InputError("train.nesterov needs train.optimizer=sgd, and train.momentum above 0.")
    if config.transition:
        config.transition.options.check(info.class_names)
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
    if config.validation.transition == "oracle" and not knows_truth(info, config.noise.options):
        raise InputError(f"The true noise of {data.name} is not known, so validation.transition cannot be `oracle`.")
