"""Named components. Config validation, `noisylab list`, the docs and the contract tests all read these."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from noisylab.errors import InputError, nearest
from noisylab.options import Options

Entry = TypeVar("Entry")
Registered = TypeVar("Registered")


class Registry(dict[str, Entry]):
    def __init__(self, key: str) -> None:
        self.key = key  # the config key that chooses among the entries

    def register(self, name: str) -> Callable[[Registered], Registered]:
        def add(entry: Any) -> Any:
            if name != name.lower():
                raise InputError(f"{self.key}={name} cannot be registered: names are in lower case.")
            # Loading one file twice is harmless; taking another file's name would silently change results.
            if name in self and self[name].__module__ != entry.__module__:
                raise InputError(f"{self.key}={name} is already registered by {self[name].__module__}.")
            self[name] = entry
            return entry

        return add

    def options(self, name: str) -> type[Options]:
        """An entry's options: the class nested in it, or the entry itself."""
        entry: Any = self[name]
        return getattr(entry, "Options", entry)

    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"Unknown {self.key}={name}. {nearest(name, self)}")


def import_all(package: str) -> None:
    """Import a package's modules, so that a new file registers itself by being there."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
