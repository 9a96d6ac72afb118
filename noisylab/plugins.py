"""Users' own methods and other parts, in Python files or packages that register them."""

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from noisylab.errors import InputError
from noisylab.mistakes import describe
from noisylab.user_code import OUR_PACKAGES, is_local, is_served

_imported: dict[str, ModuleType] = {}  # the plugins, and the local modules that they brought in


def find_plugin(name: str | Path, beside: Path = Path()) -> Path:
    """A file, a package's folder, or else the name of an installed package."""
    path = (beside / Path(name).expanduser()).absolute()
    if not path.exists() and str(name).isidentifier() and (spec := importlib.util.find_spec(str(name))) and spec.origin:
        path = Path(spec.origin)
    return path.parent if path.name == "__init__.py" else path


def load_plugins(paths: Iterable[str | Path]) -> None:
    """Run these afresh, and the files that they import: any of them may have been edited since the last time."""
    plugins = list(dict.fromkeys(map(find_plugin, paths)))
    if not plugins:
        return
    for name, module in list(sys.modules.items()):
        if _imported.get(name) is module or is_served(module):
            del sys.modules[name]
    _imported.clear()
    importlib.invalidate_caches()
    for plugin in plugins:
        before = set(sys.modules)
        try:
            _load(plugin)
        finally:
            new = {name: sys.modules[name] for name in sys.modules.keys() - before}
            _imported.update({name: module for name, module in new.items() if _is_users(name, module)})


def _is_users(name: str, module: ModuleType) -> bool:
    spec = getattr(module, "__spec__", None)
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or []), None))
    return name.partition(".")[0] not in OUR_PACKAGES and is_local(place)


def _refuse_namesakes(folder: Path) -> None:
    """Python would hand this plugin another plugin's module in place of its own."""
    for name, module in _imported.items():
        beside = PathFinder.find_spec(name, [str(folder)]) if "." not in name else None
        if beside and beside.origin and beside.origin != module.__file__:
            raise InputError(f"Two plugins have a module named {name}: {beside.origin} and {module.__file__}.")


def _load(plugin: Path) -> None:
    if not (plugin / "__init__.py").is_file() and not (plugin.suffix == ".py" and plugin.is_file()):
        raise InputError(f"The plugin {plugin} is not a Python file, or a package with an __init__.py.")
    root = next(folder for folder in plugin.parents if not (folder / "__init__.py").is_file() or not folder.name)
    folders = dict.fromkeys([root, plugin.parent])
    for folder in folders:
        _refuse_namesakes(folder)
    # Cached bytecode would hide an edit that is made within the same second.
    with patch.object(sys, "path", [*map(str, folders), *sys.path]), patch.object(sys, "dont_write_bytecode", True):
        try:
            if plugin.is_dir() or _uses_its_package(plugin, root):
                _import_from_package(plugin, root)
            else:
                _run_file(plugin)
        except Exception as error:
            raise InputError(f"The plugin {plugin} failed to load: {describe(error)}") from error


def _uses_its_package(file: Path, root: Path) -> bool:
    package = file.relative_to(root).parts[0]
    imports_it = rb"^\s*(from\s+\.|(from|import)\s+%s\b)" % re.escape(os.fsencode(package))
    return root != file.parent and bool(re.search(imports_it, file.read_bytes(), re.MULTILINE))


def _import_from_package(plugin: Path, root: Path) -> None:
    """Under its own name, by which the package's other modules know it."""
    module = importlib.import_module(".".join(plugin.relative_to(root).with_suffix("").parts))
    if not Path(module.__file__ or "").resolve().is_relative_to(plugin.resolve()):
        raise InputError(f"{module.__name__} is imported already, from {module.__file__}.")


def _run_file(file: Path) -> None:
    name = f"{file.stem.replace('.', '_')}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}"  # it shadows no library
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
