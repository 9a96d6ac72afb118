"""A study's folder: the only source of truth. ASHA, Optuna, MLflow and the report are rebuilt from it."""

import functools
import shlex
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from noisylab.errors import InputError
from noisylab.files import is_local, read_json, write_text
from noisylab.spaces.labels import label
from noisylab.spaces.space import Objective, Role, Settings, Space
from noisylab.storage import migration
from noisylab.storage.code_copies import CodeRecord
from noisylab.storage.lease import sole_driver
from noisylab.storage.results import Result, Status
from noisylab.storage.trial_folder import TrialFolder


class Entry(BaseModel, frozen=True):
    """One trial's place in the study, as it is stored."""

    key: str
    role: Role
    condition: Settings
    choice: Settings
    seed: int
    settings: Settings  # as given; enough to run the trial again
    config: Settings  # with every default filled in
    proposal: Settings = {}  # as Optuna made it
    published: Settings = {}  # the paper's figure for exactly this config
    arm: int = 0  # for a searched trial, its mapping's place under `choices`
    data: str = ""  # a digest of the data's content; format 1 has none
    code: CodeRecord | None = None  # the user's, if it runs any

    @functools.cached_property
    def name(self) -> str:
        parts = (label(self.choice) or self.config["method.name"], label(self.condition), f"seed {self.seed}")
        return " | ".join(filter(None, parts))

    @property
    def setting(self) -> str:
        """What its seeds have in common."""
        return repr((self.condition, sorted(self.choice.items())))

    @property
    def length(self) -> int:
        return self.config["train.warmup"] + self.config["train.epochs"]


class StoredStudy(BaseModel):
    """`study.json`, which is also the mark that makes a folder ours."""

    format: Literal[2]
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    space: Space
    proposals: dict[str, list[Settings]] = {}  # of every search that ran here
    search_seconds: dict[str, float] = {}
    format1_objective: Objective | None = None  # by which trials of format 1 were ranked
    mlflow: str = ""  # where its runs were last sent, as a link
    has_unlisted: bool = False  # whether the space has more trials: a search's next ones, or dropped ones
    lengths: set[int] = set()  # every train.epochs that has run here
    trials: list[Entry] = []


@dataclass
class StudyStore:
    path: Path
    stored: StoredStudy

    def __post_init__(self) -> None:
        self.entries = {entry.key: entry for entry in self.stored.trials}  # of the space as it was last run

    @classmethod
    def read(cls, path: Path) -> StudyStore:
        file = path / "study.json"
        stored = read_json(file) if path.is_dir() else None
        if stored is None:
            raise InputError(f"{path} is not a study's folder: it has no study.json.")
        version = stored.get("format") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > migration.FORMAT:
            raise InputError(f"{file} has format {version}, but this noisylab reads up to {migration.FORMAT}.")
        try:
            return cls(path, StoredStudy.model_validate(migration.upgraded_study(stored) if version else stored))
        except ValidationError:
            raise InputError(f"{file} is not a study that noisylab wrote.") from None

    @classmethod
    def check_free(cls, path: Path, space: Space) -> None:
        if (path / "study.json").exists():
            if (name := cls.read(path).space.name) != space.name:
                raise InputError(f"{path} holds the study {name}. Choose another --out.")
        elif path.is_file() or any(not name.name.startswith(".") for name in path.glob("*")):
            raise InputError(f"{path} is in use for something that is not a study. Choose another --out.")

    @classmethod
    @contextmanager
    def open(cls, path: Path, space: Space) -> Iterator[StudyStore]:
        """Start or go on with the study of that name, and hold its folder against other drivers."""
        cls.check_free(path, space)  # before the lock, which leaves a file
        with sole_driver(path):
            exists = (path / "study.json").exists()
            store = cls.read(path) if exists else cls(path, StoredStudy(format=migration.FORMAT, space=space))
            store.stored.space = space
            yield store

    @classmethod
    @contextmanager
    def held(cls, path: Path) -> Iterator[StudyStore]:
        """The study as it is, held against drivers."""
        cls.read(path)  # before the lock, which leaves a file
        with sole_driver(path):
            yield cls.read(path)

    def save(self) -> None:
        self.stored.trials = list(self.entries.values())
        write_text(self.path / "study.json", self.stored.model_dump_json() + "\n")

    @property
    def space(self) -> Space:
        return self.stored.space

    @property
    def shared(self) -> Path:
        """Where trials leave work for each other."""
        return self.path / "shared"

    def trial(self, key: str) -> TrialFolder:
        return TrialFolder(self.path / "trials" / key)

    def stored_keys(self) -> list[str]:
        """Of all the trials in the folder, those outside today's space too."""
        return sorted(status.parent.name for status in self.path.glob("trials/*/status.json"))

    def command(self, entry: Entry) -> str:
        """That trains it again: with the code that it ran, and with one thread, which fixes the rounding."""
        plugins = self.space.plugins
        if entry.code and entry.code.plugins and is_local(self.path):
            plugins = [self.path / "code" / entry.code.digest / file for file in entry.code.plugins]
        words = ["noisylab", "train", "--out", f"rerun-{entry.key}"]
        words += [word for plugin in plugins for word in ("--plugin", str(plugin))]
        for key, value in (entry.settings | {"train.threads": entry.settings.get("train.threads") or 1}).items():
            words += ["--set", f"{key}={'null' if value is None else value}"]
        return shlex.join(words)

    def result(self, key: str) -> Result:
        result = self.trial(key).read(key)
        if result.status == Status.PRUNED and result.verdict is None:
            return Result.pruned(result.rows, migration.verdict_from(result, self.stored.format1_objective))
        return result
