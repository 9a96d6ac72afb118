"""A trial's folder. Whoever trains writes its curve and checkpoint, and whoever started the trial its status."""

import functools
import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from noisylab.errors import InputError
from noisylab.files import read_json, write_json, write_text
from noisylab.options import INCIDENTAL
from noisylab.storage import migration
from noisylab.storage.results import Result, Row, Status, Verdict

FILES: tuple[str, ...] = (
    "status.json",
    "config.json",
    "metrics.jsonl",
    "checkpoint.pt",
    "diagnostics.json",
    "provenance.json",
)
FILES += ("test_predictions.csv", "test_classes.json", "output.txt", "error.txt")
IN_EVERY_ROW = {"epoch", "warmup", "loss", "val_acc", "seconds"}
logger = logging.getLogger(__name__)


class StoredStatus(BaseModel):
    """`status.json`, which is also the mark that makes a folder ours."""

    format: Literal[1, 2]
    key: str
    status: Status
    reason: str
    rows: int | None = None  # how many lines metrics.jsonl must have
    verdict: Verdict | None = None


class Damaged(InputError):
    """A file is not as we wrote it."""


@dataclass(frozen=True)
class TrialFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.pt"

    @property
    def output(self) -> Path:
        """What the trial's code has printed."""
        return self.path / "output.txt"

    def key(self) -> str | None:
        """Of the trial that it holds."""
        try:
            stored = self._stored_status()
        except Damaged:
            return None
        return stored.key if stored else None

    def check_free(self, key: str, settings: dict[str, Any]) -> None:
        """Refuse a folder that holds another trial, or someone else's files under our names."""
        held = self.key()
        if held is None and (taken := [name for name in FILES if (self.path / name).exists()]):
            raise InputError(f"{self.path} holds {taken[0]}, which noisylab would overwrite. Choose another folder.")
        if held and held != key:
            before = self._read_optional("config.json")
            changed = [f"{k}={v}" for k, v in before.items() if settings.get(k, v) != v and k not in INCIDENTAL]
            cause = ", ".join(changed[:3]) or "other data or other code"
            raise InputError(f"{self.path} holds a different trial ({cause}). Choose another folder.")

    def begin(self, key: str, settings: dict[str, Any]) -> None:
        self.write_status(key, Result(Status.UNFINISHED, "", []))
        write_json(self.path / "config.json", settings)
        (self.path / "error.txt").unlink(missing_ok=True)

    def write_status(self, key: str, result: Result) -> None:
        stored = StoredStatus(
            format=migration.FORMAT,
            key=key,
            status=result.status,
            reason=result.reason,
            rows=len(result.rows) if result.status.is_result else None,
            verdict=result.verdict,
        )
        write_text(self.path / "status.json", stored.model_dump_json(indent=1, exclude_none=True) + "\n")

    def write_rows(self, rows: list[Row]) -> None:
        write_text(self.path / "metrics.jsonl", "".join(json.dumps(row) + "\n" for row in rows))

    def read(self, key: str | None = None) -> Result:
        """A trial with a damaged file counts as unfinished, so that it is done again."""
        try:
            stored = self._stored_status()  # first: the rows are written before it, so they are never the older
            if stored and key and stored.key != key:
                raise Damaged(f"{self.path / 'status.json'} is another trial's")
            rows = self._rows(stored)
        except Damaged as damage:
            _warn_once(f"{damage}. The trial counts as unfinished, and the same command does it again.")
            return Result(Status.UNFINISHED, str(damage), [])
        if stored is None:
            return Result(Status.UNFINISHED, "", rows)
        return Result(stored.status, stored.reason, rows, stored.verdict)

    def settings(self) -> dict[str, Any]:
        return migration.upgraded_settings(self._read_optional("config.json"))

    def diagnostics(self) -> dict[str, Any]:
        return self._read_optional("diagnostics.json")

    def test_classes(self) -> dict[str, Any]:
        return self._read_optional("test_classes.json")

    def provenance(self) -> dict[str, Any]:
        """Empty for a trial of format 1."""
        return self._read_optional("provenance.json")

    def add_provenance(self, facts: dict[str, Any]) -> None:
        """A trial that went on under other conditions keeps those too, as `earlier`."""
        last = self.provenance()
        earlier = last.pop("earlier", []) + ([last] if last and last != facts else [])
        write_json(self.path / "provenance.json", facts | ({"earlier": earlier} if earlier else {}))

    def _stored_status(self) -> StoredStatus | None:
        path = self.path / "status.json"
        try:
            return StoredStatus.model_validate_json(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            return None
        except ValidationError:
            raise Damaged(f"{path} is not a status that this noisylab wrote") from None

    def _rows(self, stored: StoredStatus | None) -> list[Row]:
        path = self.path / "metrics.jsonl"
        try:
            rows = [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []
        except ValueError:
            raise Damaged(f"{path} is damaged") from None
        if not all(isinstance(row, dict) and row.keys() >= IN_EVERY_ROW for row in rows):
            raise Damaged(f"{path} is damaged")
        least = (stored.rows or 0) if stored else 0
        if stored and stored.format == 1:
            least = migration.least_rows(stored.status, self._read_optional("config.json"))
        if len(rows) < least:
            raise Damaged(f"{path} has {len(rows)} of its {least} epochs")
        return rows

    def _read_optional(self, name: str) -> dict[str, Any]:
        try:
            stored = read_json(self.path / name)
        except InputError as error:
            _warn_once(f"{error} It is passed over.")
            return {}
        return stored if isinstance(stored, dict) else {}


@functools.lru_cache(maxsize=1000)  # the schedule, the report and MLflow all read the same folder
def _warn_once(message: str) -> None:
    logger.warning(message)
