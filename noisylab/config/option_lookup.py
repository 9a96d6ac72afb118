"""Which `section.option` keys exist, and which of them apply to what a trial chooses."""

from collections.abc import Mapping
from typing import NoReturn

from noisylab.config.options import RootOptions
from noisylab.config.recipes import Settings, default_layers, layered
from noisylab.config.trial_config import CHOSEN, FIXED_SECTIONS, section_of
from noisylab.data import DataOptions, DatasetRef, DataStore
from noisylab.data.options import check_name
from noisylab.errors import InputError, nearest
from noisylab.methods import METHODS, Utilization
from noisylab.models import MODELS
from noisylab.options import Options, parse

# The keys that decide which others apply.
DATA_CHOOSERS = tuple(f"data.{name}" for name in (*DatasetRef._fields, "features"))
CHOOSERS = ("recipe", *DATA_CHOOSERS, *(registry.key for registry in CHOSEN.values()))
DEFAULT_NAMES = {
    "noise.kind": "none",
    "transition.name": "dualt",
    "train.optimizer": "adam",
    "train.schedule": "constant",
}


def known_keys() -> set[str]:
    keys = set(RootOptions.model_fields) | {
        f"{section}.{name}" for section, kind in FIXED_SECTIONS.items() for name in kind.model_fields
    }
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


def data_of(settings: Settings) -> DataOptions:
    """Only the options that say which data it is, since the others' defaults depend on that."""
    check_name(str(settings.get("data.name") or "digits"))
    return parse(DataOptions, section_of({key: settings.get(key) for key in DATA_CHOOSERS}, "data"), "data")


def root_options(settings: Settings) -> RootOptions:
    return parse(RootOptions, {key: settings[key] for key in RootOptions.model_fields if settings.get(key) is not None})


def chosen_names(settings: Settings, store: DataStore) -> dict[str, str]:
    """The name that these settings choose for each part, defaults included."""
    data = data_of(settings)
    info = store.info(data.ref)
    model = "frozen" if data.features else info.model
    given = layered([{"model.name": model, "method.name": "ce"}, settings])
    kinds = MODELS[str(given["model.name"]).lower()], METHODS[str(given["method.name"]).lower()]
    given = layered([DEFAULT_NAMES, *default_layers(root_options(settings).recipe, *kinds, data, info), given])
    return {section: str(given[registry.key]).lower() for section, registry in CHOSEN.items()}


def options_of(settings: Settings, store: DataStore) -> dict[str, type[Options]]:
    """The option class of each section that applies to these settings."""
    names = chosen_names(settings, store)
    classes = FIXED_SECTIONS | {section: CHOSEN[section].options(name) for section, name in names.items()}
    if not issubclass(METHODS[names["method"]], Utilization):
        del classes["transition"]
    return classes


def applies(key: str, classes: Mapping[str, type[Options]]) -> bool:
    section, _, name = key.partition(".")
    if section in classes:
        return name in classes[section].model_fields or (section in CHOSEN and key == CHOSEN[section].key)
    return key in RootOptions.model_fields


def refuse_misplaced(key: str, settings: Settings, store: DataStore) -> NoReturn:
    """Explain why a key is no option of what these settings choose."""
    check_key(key)
    section, _, option_name = key.partition(".")
    names, classes, registry = chosen_names(settings, store), options_of(settings, store), CHOSEN[section]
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
