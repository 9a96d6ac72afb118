"""A copy of the user's code beside the trials that ran it, and its place in their version control."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from noisylab.files import write_text
from noisylab.user_code import SourceFile

if TYPE_CHECKING:  # reading a study needs no torch
    from noisylab.config.spec import TrialSpec


class CodeRecord(BaseModel, frozen=True):
    digest: str  # the copy is in code/DIGEST
    plugins: list[str]  # its files that register something, from there
    commit: str = ""  # with `-dirty` if these files differ from it


def keep_code(folder: Path, spec: TrialSpec) -> CodeRecord | None:
    """None for a trial that runs none of the user's code."""
    if not spec.code:
        return None
    if not spec.modules:  # it stands in a notebook's cells
        return CodeRecord(digest=spec.code, plugins=[])
    root = Path(os.path.commonpath([_import_root(name, file) for name, file in spec.modules.items()]))
    places = {name: Path(file.path).relative_to(root).as_posix() for name, file in spec.modules.items()}
    for name, file in spec.modules.items():
        if not (copy := folder / "code" / spec.code / places[name]).exists():
            write_text(copy, file.text)
    homes = {kind.__module__ for kind in spec.kinds} & places.keys()
    plugins = [] if "__main__" in homes else sorted(places[name] for name in homes)  # a script would run its study
    return CodeRecord(digest=spec.code, plugins=plugins, commit=_commit(spec.modules))


def _import_root(name: str, file: SourceFile) -> Path:
    return Path(file.path).parents[name.count(".") + (Path(file.path).name == "__init__.py")]


def _commit(modules: Mapping[str, SourceFile]) -> str:
    """Of the repository that tracks the first of these files; empty if none does."""
    files = [file.path for file in modules.values() if Path(file.path).exists()]

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "--literal-pathspecs", "-C", str(Path(files[0]).parent), *words]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout.strip()

    try:
        commit, top = git("rev-parse", "HEAD"), git("rev-parse", "--show-toplevel")
        inside = [file for file in files if Path(file).resolve().is_relative_to(top)]
        return commit + ("-dirty" if git("status", "--porcelain", "--ignored", "--", *inside) else "")
    except OSError, IndexError, subprocess.SubprocessError:
        return ""
