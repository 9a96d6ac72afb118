"""Users' own code: the source that a registered class rests on, as it was when Python imported it.

That source goes into a trial's key, and to the workers, which need not have the files.
"""

import ast
import functools
import hashlib
import importlib.util
import inspect
import linecache
import sys
import sysconfig
import tokenize
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from noisylab.errors import InputError

OUR_PACKAGES = ("noisylab", "studies", "search_spaces")
CONSTANTS = (bool, int, float, str, bytes, tuple, list, dict, type(None))


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str


@dataclass(frozen=True)
class UserCode:
    digest: str  # comments, docstrings and layout aside
    modules: Mapping[str, SourceFile]  # by the name that imports them


# A file can change while its module stays as it was imported. A reload gives the module a new spec.
_imported_text: weakref.WeakKeyDictionary[ModuleType, tuple[object, str]] = weakref.WeakKeyDictionary()
_registered: weakref.WeakKeyDictionary[type, tuple[UserCode, dict[str, object]]] = weakref.WeakKeyDictionary()


def is_built_in(code: Any) -> bool:
    return getattr(code, "__module__", "").partition(".")[0] == "noisylab"


def is_local(file: str | None) -> bool:
    """Whether the file is the user's own, and not an installed library's."""
    if not file or not Path(file).is_absolute() or {"site-packages", "dist-packages"} & set(Path(file).parts):
        return False
    return not Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def is_users(kind: type) -> bool:
    """Whether the class is neither noisylab's nor a library's. On a worker, the user's module may not be imported."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return not is_built_in(kind) and (file is None or is_local(file) or kind in _registered)


def remember(kind: type) -> None:
    """Call it as a class is defined."""
    if not is_built_in(kind) and getattr(sys.modules.get(kind.__module__), "__file__", None):
        with suppress(OSError):  # a worker has no files, and needs no keys
            code = _collect(kind)
            _registered[kind] = code, {name: sys.modules[name].__spec__ for name in code.modules if name in sys.modules}


def code_of(kind: type) -> UserCode | None:
    """None for noisylab's own classes, which count by their version."""
    if is_built_in(kind):
        return None
    defined, specs = _registered.get(kind, (None, {}))
    if defined and all(getattr(sys.modules.get(name), "__spec__", spec) is spec for name, spec in specs.items()):
        return defined
    try:
        now = _collect(kind)
    except OSError:
        raise InputError(f"The source of {kind.__name__} cannot be read. Define it in a file.") from None
    # After a helper is reloaded, the class may run its old functions or its new ones.
    return UserCode(defined.digest + now.digest, now.modules) if defined else now


def _collect(kind: type) -> UserCode:
    walk = _Walk(kind.__module__.partition(".")[0])
    for base in kind.__mro__:
        walk.add_object(base)
    # A plugin's module is named after its path, which is no part of a key.
    homes = {base.__module__ for base in kind.__mro__}
    parts = [("" if name in homes else name, _normalized(file.text)) for name, file in walk.modules.items()]
    return UserCode(hashlib.sha256(repr(sorted(parts) + walk.cells).encode()).hexdigest(), walk.modules)


class _Walk:
    """Follows imports, also those inside functions, through local files and through the class's own package."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.modules: dict[str, SourceFile] = {}
        self.cells: list[str] = []  # what a notebook defines; it has no file
        self.seen: set[int] = set()

    def add_object(self, member: Any) -> None:
        if inspect.ismodule(member):
            self.add_module(member.__name__)
        elif (inspect.isclass(member) or inspect.isfunction(member)) and id(member) not in self.seen:
            self.seen.add(id(member))
            if member.__module__ == "__main__" and not hasattr(sys.modules["__main__"], "__file__"):
                self.add_cell(member)
            elif member.__module__ in sys.modules:
                self.add_module(member.__module__)

    def add_cell(self, member: Any) -> None:
        if inspect.isclass(member):
            used = {name: value for name, value in vars(member).items() if not name.startswith(("_", "model_"))}
            used |= {name: value for name, value in vars(member).items() if inspect.isfunction(value)}
        else:
            self.cells.append(source := inspect.getsource(member))
            self.add_imports(inspect.cleandoc(f"\n{source}"), "", None)
            used = {name: member.__globals__[name] for name in _names(member.__code__) if name in member.__globals__}
        for name, value in used.items():
            if isinstance(value, CONSTANTS):
                self.cells.append(f"{name} = {value!r}")
            self.add_object(value.fget if isinstance(value, property) else getattr(value, "__func__", value))

    def add_module(self, name: str, beside: str | None = None) -> None:
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in self.modules or top in OUR_PACKAGES or top in sys.stdlib_module_names:
            return
        if parent:
            self.add_module(parent, beside)
            if parent not in self.modules:
                return
        module = sys.modules.get(name)
        path = _path_of(module) if module else _find(name, self.modules.get(parent), beside)
        if not path or not path.endswith(".py") or not (top == self.package or is_local(path)):
            return
        self.modules[name] = file = SourceFile(path, _text_of(module, path))
        self.add_imports(file.text, name if Path(path).name == "__init__.py" else parent, str(Path(path).parent))
        for member in list(vars(module).values()) if module else []:  # what `importlib` has brought in
            self.add_object(member)

    def add_imports(self, text: str, package: str, beside: str | None) -> None:
        for node in ast.walk(_parsed(text)):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self.add_module(alias.name, beside)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                    for alias in node.names:
                        self.add_module(f"{base}.{alias.name}", beside)


def _names(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))]


def _path_of(module: ModuleType) -> str | None:
    file = vars(module).get("__file__")
    return str(Path(file).absolute()) if file else _path_in(vars(module).get("__spec__"))


def _path_in(spec: ModuleSpec | None) -> str | None:
    """A folder without an `__init__.py` counts as a package with an empty one."""
    if spec is None:
        return None
    if spec.origin:
        return spec.origin
    return next((str(Path(folder, "__init__.py")) for folder in spec.submodule_search_locations or []), None)


def _find(name: str, parent: SourceFile | None, beside: str | None) -> str | None:
    """The file of a module that is not imported yet."""
    if parent is None:
        return _path_in(importlib.util.find_spec(name) or (PathFinder.find_spec(name, [beside]) if beside else None))
    if Path(parent.path).name != "__init__.py":
        return None
    return _path_in(PathFinder.find_spec(name.rpartition(".")[2], [str(Path(parent.path).parent)]))


def _text_of(module: ModuleType | None, path: str) -> str:
    if module and module in _imported_text and _imported_text[module][0] is module.__spec__:
        return _imported_text[module][1]
    text = ""
    if Path(path).name != "__init__.py" or Path(path).exists():
        with tokenize.open(path) as file:
            text = file.read()
    if module:
        _imported_text[module] = module.__spec__, text
    return text


def _parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:  # importing it will say where
        return ast.parse("")


@functools.lru_cache(maxsize=1024)
def _normalized(text: str) -> str:
    tree = _parsed(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


class _Importer(MetaPathFinder, Loader):
    def __init__(self, modules: Mapping[str, SourceFile]) -> None:
        self.modules = modules

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname not in self.modules:
            return None
        file = Path(self.modules[fullname].path)
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(fullname, file, loader=self, submodule_search_locations=folders)

    def exec_module(self, module: ModuleType) -> None:
        file = self.modules[module.__name__]
        _imported_text[module] = module.__spec__, file.text
        exec(compile(file.text, file.path, "exec"), vars(module))


def is_served(module: ModuleType) -> bool:
    return isinstance(getattr(module, "__dict__", {}).get("__loader__"), _Importer)


def modules_of(kinds: Iterable[type]) -> dict[str, SourceFile]:
    return {name: file for kind in kinds if (code := code_of(kind)) for name, file in code.modules.items()}


@contextmanager
def importable(modules: Mapping[str, SourceFile]) -> Iterator[None]:
    """Within the block these modules are imported from their text, which is the one that the key counts."""
    for file in modules.values():  # tracebacks then show these lines, also on a node that lacks the files
        linecache.cache[file.path] = len(file.text), None, file.text.splitlines(keepends=True), file.path
    sys.meta_path.insert(0, importer := _Importer(modules))
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
