"""Typed options. Each states its default, its limits and its search range in one place."""

from collections.abc import Mapping
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from noisylab.errors import InputError, nearest

# Where and how a trial is run. These may change between two attempts at the same trial.
INCIDENTAL: tuple[str, ...] = ("data.root", "train.device", "train.threads", "train.checkpoint_seconds")
INCIDENTAL += ("train.extendable", "train.graphs")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @property
    def uses_true_noise(self) -> bool:
        """Only a component that says so here is told the true T and noise rate."""
        return False

    def identity(self) -> dict[str, Any]:
        """What a trial's key records of these options: all that can change a result, and no path."""
        return self.model_dump(mode="json")


class Range(Options):
    """An interval for Optuna to sample."""

    low: float
    high: float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a log range must start above 0")
        return self


def option(default: Any, description: str, *, search: Range | None = None, variant: bool = False, **limits: Any) -> Any:
    """Declare an option. `limits` are pydantic's `gt`, `ge`, `lt` and `le`; `...` means no default.

    A `variant` makes another method of its method, so it is searched only when a space asks for it by name.
    """
    extra: dict[str, Any] | None = {"search": search.model_dump(), "variant": variant} if search else None
    return Field(default, description=description, json_schema_extra=extra, **limits)


def search_range(options: type[Options], name: str) -> Range | None:
    extra: Any = options.model_fields[name].json_schema_extra
    return Range(**extra["search"]) if extra else None


def tunable(options: type[Options]) -> list[str]:
    """The options that a method's own search covers."""
    extras: dict[str, Any] = {name: field.json_schema_extra for name, field in options.model_fields.items()}
    return [name for name, extra in extras.items() if extra and not extra["variant"]]


def _types_in(annotation: Any) -> tuple:
    inner = () if get_origin(annotation) is Literal else get_args(annotation)
    return annotation, *(kind for part in inner for kind in _types_in(part))


def _check_number(key: str, value: Any, types: tuple) -> None:
    """Pydantic would take true for 1, and YAML reads `yes` and `on` as true."""
    values = value if isinstance(value, list) else [value]
    if (int in types or float in types) and bool not in types and any(isinstance(item, bool) for item in values):
        raise InputError(f"{key} needs a number, not yes or no.")


def parse[AnyOptions: BaseModel](options: type[AnyOptions], values: Mapping[str, Any], section: str = "") -> AnyOptions:
    """Validate `values`, and turn the first fault into a message that names its key."""
    prefix = f"{section}." if section else ""
    for name, value in values.items():
        if name not in options.model_fields:
            hint = nearest(f"{prefix}{name}", (prefix + known for known in options.model_fields))
            raise InputError(f"Unknown key {prefix}{name}. {hint}")
        _check_number(f"{prefix}{name}", value, _types_in(options.model_fields[name].annotation))
    try:
        return options.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        text = fault["msg"].removeprefix("Value error, ")
        if not fault["loc"]:
            raise InputError(f"{section}: {text}" if section and section not in text else text) from None
        key = f"{prefix}{fault['loc'][0]}"
        if fault["type"] == "missing" and len(fault["loc"]) == 1:
            raise InputError(f"{key} is required.") from None
        if isinstance(values[str(fault["loc"][0])], Mapping | list):
            key = prefix + ".".join(map(str, fault["loc"]))
        raise InputError(f"{key}={fault['input']} is not valid: {text[0].lower()}{text[1:]}.") from None
