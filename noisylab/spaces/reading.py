"""From a YAML file or a dict, with its presets and its parents, to a space."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import search_spaces
from noisylab.errors import InputError, nearest
from noisylab.options import parse
from noisylab.plugins import find_plugin
from noisylab.spaces.space import Space, as_list, flat, jsonable, lowered
from noisylab.spaces.yaml_files import read_yaml

SHIPPED = Path(search_spaces.__file__).parent
INHERITABLE = ("reference", "search")  # like the keys of `base`, a parent's may be of no use to its child


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def shipped(name: str) -> Path:
    if not (SHIPPED / f"{name}.yaml").exists():
        raise InputError(f"No space is named {name}. {nearest(name, shipped_names())}")
    return SHIPPED / f"{name}.yaml"


def load_space(source: Path | Mapping[str, Any], preset: str = "demo") -> Space:
    merged: dict[str, Any] = {}
    for layer in _layers(source, preset, seen=()):
        if "name" in layer:  # a new file begins, and all before it is inherited
            merged.pop("experiment", None)
            merged["inherited"] = [*(merged.get("base") or {}), *(key for key in INHERITABLE if key in merged)]
        own = {*layer, *_mapping(flat(layer.get("base")), "base")}
        merged["inherited"] = [key for key in merged["inherited"] if key not in own]
        for key, value in layer.items():
            value = flat(value) if key == "base" else value
            both = key in ("base", "search") and isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merged[key] | value if both else value
    if "preset" not in merged and preset != "demo":
        raise InputError(f"This space has no presets, so --preset {preset} means nothing.")
    return parse(Space, {key: value for key, value in merged.items() if value is not None})


def _layers(source: Path | Mapping[str, Any], preset: str, seen: tuple[Path, ...]) -> list[dict[str, Any]]:
    """The parent's layers, then the space's own keys, then its preset's."""
    is_file = isinstance(source, Path)
    path = source.resolve() if isinstance(source, Path) else Path("study.yaml").absolute()
    if path in seen:
        raise InputError(f"{path} extends itself.")
    own = {"name": path.stem} | _mapping(read_yaml(path) if is_file else jsonable(source), str(path))
    parent, presets = own.pop("extends", None), _mapping(own.pop("presets", {}), "presets")
    layers = []
    if parent:
        file = path.parent / str(parent) if str(parent).endswith((".yaml", ".yml")) else shipped(str(parent))
        layers = _layers(file, preset, (*seen, path))
    if preset in presets:
        return [
            *layers,
            *(_anchored(part, path) for part in (own, _mapping(presets[preset] or {}, preset))),
            {"preset": preset},
        ]
    if presets and not any("preset" in layer for layer in layers):
        raise InputError(f"Unknown preset {preset}. {nearest(preset, presets)}")
    return [*layers, _anchored(own, path)]


def _anchored(layer: dict[str, Any], path: Path) -> dict[str, Any]:
    """Plugins are named relative to the file that lists them."""
    plugins = [find_plugin(str(name), path.parent) for name in as_list(layer.get("plugins") or [])]
    return layer | {"plugins": plugins} if plugins else layer


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a mapping of `key: value` lines.")
    return lowered(value.items())
