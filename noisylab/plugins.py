"""Users' own methods and estimators, each in a Python file that registers them."""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

from noisylab.errors import InputError


def load_plugins(paths: Iterable[Path]) -> None:
    for path in paths:
        _load(path)


def _load(path: Path) -> None:
    path = path.expanduser().absolute()
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"  # cannot shadow an installed module
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"The plugin {path} is not a Python file.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        raise InputError(f"The plugin {path}{where} failed to load: {type(error).__name__}: {error}") from error
