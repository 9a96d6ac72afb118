"""Users' own methods and estimators, each in a Python file that registers them."""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from noisylab.errors import InputError
from noisylab.user_code import OUR_PACKAGES, is_local, is_served

_imported: dict[str, ModuleType] = {}  # the plugins, and the local modules that they brought in


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Run these files afresh, and those that they import: any of them may have been edited since the last time."""
    files = list(dict.fromkeys(Path(path).expanduser().absolute() for path in paths))
    if not files:
        return
    for name, module in list(sys.modules.items()):
        if _imported.get(name) is module or is_served(module):
            del sys.modules[name]
    _imported.clear()
    importlib.invalidate_caches()
    for file in files:
        _refuse_namesakes(file)
        before = set(sys.modules)
        try:
            _load(file)
        finally:
            new = {name: sys.modules[name] for name in sys.modules.keys() - before}
            _imported.update({name: module for name, module in new.items() if _is_users(name, module)})


def _is_users(name: str, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    return name.partition(".")[0] not in OUR_PACKAGES and is_local(place)


def _refuse_namesakes(file: Path) -> None:
    """Python would hand this plugin another plugin's module in place of its own."""
    for name, module in _imported.items():
        beside = PathFinder.find_spec(name, [str(file.parent)]) if "." not in name else None
        if beside and beside.origin and beside.origin != module.__file__:
            raise InputError(f"Two plugins have a module named {name}: {beside.origin} and {module.__file__}.")


def _load(file: Path) -> None:
    name = f"{file.stem.replace('.', '_')}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}"  # it shadows no library
    spec = importlib.util.spec_from_file_location(name, file)
    if not file.is_file() or spec is None or spec.loader is None:
        raise InputError(f"The plugin {file} is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode would hide an edit that is made within the same second.
    with patch.object(sys, "path", [str(file.parent), *sys.path]), patch.object(sys, "dont_write_bytecode", True):
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
            where = f", line {frames[-1].lineno}" if frames else ""
            raise InputError(f"The plugin {file}{where} failed to load: {type(error).__name__}: {error}") from error
