"""One driver per folder."""

import json
import os
import platform
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from noisylab.errors import InputError
from noisylab.files import is_local, read_json, write_json

LEASE_SECONDS = 120


def sole_driver(folder: Path) -> AbstractContextManager:
    from filelock import FileLock, Timeout

    if not is_local(folder):
        return _lease(folder / ".driver.lease")
    try:
        return FileLock(folder / ".driver.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is running the study in {folder}.") from None


@contextmanager
def _lease(path: Path) -> Iterator[None]:
    """An object store has no lock that dies with its holder, so the holder keeps renewing a claim."""
    import psutil

    me, released = {"host": platform.node(), "pid": os.getpid()}, threading.Event()
    if holder := read_json(path):
        died_here = holder["host"] == me["host"] and not psutil.pid_exists(holder["pid"])
        if died_here or holder["until"] < time.time():
            path.unlink(missing_ok=True)
    try:
        with path.open("xb") as file:  # the store lets only one such write through
            file.write(json.dumps(me | {"until": time.time() + LEASE_SECONDS}).encode())
    except OSError:  # stores word the refusal differently
        if not path.exists():
            raise
        raise InputError(
            f"Another process is running the study in {path.parent}. If it has died, wait {LEASE_SECONDS} s."
        ) from None

    def renew() -> None:
        while not released.wait(LEASE_SECONDS / 4):
            with suppress(OSError):
                write_json(path, me | {"until": time.time() + LEASE_SECONDS})

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        released.set()
        renewer.join()
        path.unlink(missing_ok=True)
