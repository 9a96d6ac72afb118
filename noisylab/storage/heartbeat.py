"""A running driver's sign of life, for other terminals and machines. Reading it needs no lock and no right to write."""

import os
import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from noisylab.background import repeating
from noisylab.files import write_text

FILE = ".driver.json"
BEAT_SECONDS = 2
SILENT_SECONDS = 60  # after which a driver on another machine counts as dead


class Heartbeat(BaseModel):
    host: str = Field(default_factory=platform.node)
    pid: int = Field(default_factory=os.getpid)
    at: float = Field(default_factory=time.time)
    running: list[str] = []  # keys
    slots: int = 1  # trials that can run at once
    to_come: int | None = 0  # trials that a search has yet to name; None while time decides that
    search_seconds: float = 0  # for which it will still propose, in that case

    @property
    def is_alive(self) -> bool:
        import psutil

        if self.host != platform.node():
            return time.time() - self.at < SILENT_SECONDS
        try:
            process = psutil.Process(self.pid)
            return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < self.at + 1  # ids are reused
        except psutil.NoSuchProcess:
            return False


def last_heartbeat(folder: Path) -> Heartbeat | None:
    """None if the last driver has ended in order."""
    try:
        return Heartbeat.model_validate_json((folder / FILE).read_bytes())
    except FileNotFoundError, ValidationError:
        return None


@contextmanager
def beating(folder: Path, current: Callable[[], Heartbeat]) -> Iterator[None]:
    try:
        with repeating(lambda: write_text(folder / FILE, current().model_dump_json()), BEAT_SECONDS):
            yield
    finally:
        with suppress(OSError):
            (folder / FILE).unlink(missing_ok=True)
