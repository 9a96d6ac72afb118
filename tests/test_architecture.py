"""Imports run one way, and the heavy platforms stay at the edge."""

import ast
import graphlib
import inspect
import re
from pathlib import Path

from helpers import finish

import noisylab
from noisylab.cli import study_main
from noisylab.running import Outcome

PACKAGE = Path(__file__).parent.parent / "noisylab"
LEAVES = {"background", "console", "devices", "errors", "files", "isolation", "logbook", "metric_names", "mistakes"}
LEAVES |= {"optimizers", "options", "plugins", "registry", "seeding", "tensor_math", "units", "user_code", "version"}
ROOMS = [
    "inputs",
    "models",
    "data",
    "task",
    "transition",
    "methods",
    "metrics",
    "config",
    "spaces",
    "storage",
    "training",
]
ROOMS += ["scheduling", "backends", "reports", "running", "fitting", "mending"]
ROOMS += ["folders", "submitting", "study", "doctor", "cli"]
LEVEL = dict.fromkeys(LEAVES, -1) | {name: level for level, name in enumerate(ROOMS)}
LEVEL |= {"catalog": LEVEL["study"], "__init__": len(ROOMS), "__main__": len(ROOMS)}
MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """Those within functions and for type checks too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def room(module):
    return [*module.split("."), "__init__"][1]


IMPORTS = {module: set(imports_of(module)) for module in MODULES}


def test_imports_run_down_the_layers():
    ours = [(module, name) for module, names in IMPORTS.items() for name in names & MODULES.keys()]
    assert not [(module, name) for module, name in ours if LEVEL[room(name)] > LEVEL[room(module)]]


def test_no_modules_import_each_other():
    graphlib.TopologicalSorter({module: names & MODULES.keys() for module, names in IMPORTS.items()}).prepare()


def test_each_platform_is_imported_in_one_room():
    def rooms(*libraries):
        return {room(module) for module, names in IMPORTS.items() for n in names if n.partition(".")[0] in libraries}

    assert rooms("ray", "mlflow") == {"backends"} and rooms("optuna") == {"scheduling"}


def test_the_manual_shows_these_layers_in_this_order():
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)(?:/|\.py)`", page, re.MULTILINE) == ROOMS[::-1]


def test_public_signatures_can_be_inspected():
    public = [study_main, Outcome, *(getattr(noisylab, name) for name in noisylab.__all__)]
    classes = [kind for kind in public if inspect.isclass(kind)]
    members = [member for kind in classes for member in vars(kind).values()]
    signatures = [inspect.signature(each) for each in (*public, *members) if inspect.isfunction(each)]
    assert len(signatures) > 20


def test_help_loads_nothing_heavy(python, tmp_path):
    imported = finish(python("-X", "importtime", "-m", "studies.alpha_sweep", "--help", cwd=tmp_path))
    assert "--dry-run" in imported and not any(
        f" {name}\n" in imported for name in ("torch", "ray", "pandas", "mlflow")
    )
