"""Named components. Config validation, `noisylab list`, the docs and the contract tests all read these."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from noisylab import user_code
from noisylab.errors import InputError, nearest
from noisylab.options import Options


class Registry[Entry](dict[str, Entry]):
    def __init__(self, key: str) -> None:
        self.key = key  # the config key that chooses among the entries
        self._homes: dict[str, str] = {}  # the file that registered each name

    def register[Registered](self, name: str) -> Callable[[Registered], Registered]:
        def add(entry: Any) -> Any:
            if name != name.lower():
                raise InputError(f"{self.key}={name} cannot be registered: names are in lower case.")
            # Loading one file twice is harmless; taking another file's name would silently change results.
            file = getattr(sys.modules.get(entry.__module__), "__file__", None)
            home = str(Path(file).resolve()) if file else entry.__module__
            if name in self and self._homes.get(name) != home:
                raise InputError(f"{self.key}={name} is already registered by {self._homes.get(name, 'noisylab')}.")
            self[name], self._homes[name] = self.entry_for(entry), home
            user_code.remember(entry)
            return entry

        return add

    def entry_for(self, kind: Any) -> Entry:
        return kind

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
