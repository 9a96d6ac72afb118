"""What the registries hold, as rows for `noisylab list` and the docs."""

import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

import studies
from noisylab.config.trial_config import CHOSEN
from noisylab.data import DATASETS
from noisylab.metrics import METRICS
from noisylab.options import Options, search_range
from noisylab.registry import Registry
from noisylab.spaces.reading import load_space, shipped


def catalog() -> dict[str, list[tuple[str, str, str]]]:
    """For each kind of name: the names, what each is, and its options."""
    names = [module.name for module in pkgutil.iter_modules(studies.__path__)]
    return {
        "studies": [(name, load_space(shipped(name)).description, "") for name in names],
        "data.name": [(name, f"{s.classes} classes; default model {s.model}.", "") for name, s in DATASETS.items()],
    } | {registry.key: list(entries(registry)) for registry in (*CHOSEN.values(), METRICS) if registry}


def entries(registry: Registry) -> Iterator[tuple[str, str, str]]:
    for name, entry in sorted(registry.items()):
        summary = inspect.cleandoc(entry.__doc__ or "").partition("\n")[0]
        yield name, summary, " ".join(getattr(registry.options(name), "model_fields", ()))


def option_rows(options: type[Options]) -> Iterator[tuple[str, str, str, str, str]]:
    """Name, default, allowed values, search range and description of each option."""
    for name, field in options.model_fields.items():
        default: Any = "required" if field.is_required() else field.default
        searched = search_range(options, name)
        yield (
            name,
            str(default).lower() if isinstance(default, str | int | float) else "",
            _allowed(field),
            f"{searched.low:g} to {searched.high:g}{', log' if searched.log else ''}" if searched else "",
            field.description or "",
        )


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(get_args(field.annotation))
    signs = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}
    return ", ".join(f"{s} {getattr(m, k):g}" for m in field.metadata for k, s in signs.items() if hasattr(m, k))
