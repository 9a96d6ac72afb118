"""One driver per folder."""

import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from noisylab.background import repeating
from noisylab.errors import InputError
from noisylab.files import is_local, read_json, write_json

LEASE_SECONDS = 120
CLAIM = ".driver.lease."


def sole_driver(folder: Path) -> AbstractContextManager:
    from filelock import FileLock, Timeout

    if not is_local(folder):
        return _lease(folder)
    try:
        return FileLock(folder / ".driver.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is running the study in {folder}.") from None


@contextmanager
def _lease(folder: Path) -> Iterator[None]:
    """An object store has no lock that dies with its holder, so the holder keeps renewing a claim.

    Claims are numbered, and a new holder creates the next one. The store lets only one such write through.
    """
    me = {"host": platform.node(), "pid": os.getpid()}
    refusal = InputError(f"Another process is running the study in {folder}. If it has died, wait {LEASE_SECONDS} s.")
    claims = _claims(folder)
    number = max(claims, default=0) + 1
    if claims and _is_held(claims[number - 1]):
        raise refusal
    path = folder / f"{CLAIM}{number}"
    try:
        with path.open("xb") as file:
            file.write(json.dumps(me | {"until": time.time() + LEASE_SECONDS}).encode())
    except OSError:  # stores word the refusal differently
        if not path.exists():
            raise
        raise refusal from None
    if max(_claims(folder)) != number:  # others have come and cleared this number away since we looked
        raise refusal
    for old in claims.values():
        old.unlink(missing_ok=True)
    try:
        with repeating(lambda: write_json(path, me | {"until": time.time() + LEASE_SECONDS}), LEASE_SECONDS / 4):
            yield
    finally:
        write_json(path, me | {"until": 0})  # it stays, so that its number is never claimed again


def _claims(folder: Path) -> dict[int, Path]:
    return {int(path.name.removeprefix(CLAIM)): path for path in folder.glob(f"{CLAIM}*")}


def _is_held(claim: Path) -> bool:
    import psutil

    if not (holder := read_json(claim)):  # a newer holder has cleared it away
        return True
    died_here = holder["host"] == platform.node() and not psutil.pid_exists(holder["pid"])
    return holder["until"] > time.time() and not died_here
