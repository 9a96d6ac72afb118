"""Taking trials, or only their checkpoints, out of a study's folder. Hold the folder against drivers first."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from noisylab.errors import InputError, nearest
from noisylab.files import remove_tree
from noisylab.spaces.labels import matches
from noisylab.spaces.space import as_list
from noisylab.storage.study_store import StudyStore


def chosen_trials(store: StudyStore, keys: Sequence[str], where: Mapping[str, Any], outside: bool) -> list[str]:
    """Those in the folder that meet all that is asked. `where` has config keys, `status` or `code`."""
    if not (keys or where or outside):
        raise InputError("Say which trials: by their keys, by --where KEY=VALUE, or by --outside.")
    facts = {key: _facts(store, key) for key in store.stored_keys()}
    for key in keys:
        if key not in facts:
            raise InputError(f"{store.path} has no trial {key}.")
    known = {name for found in facts.values() for name in found}
    for name in where:
        if name not in known:
            raise InputError(f"No trial has the key {name}. {nearest(name, known)}")
    return [
        key
        for key, found in facts.items()
        if (not keys or key in keys)
        and not (outside and key in store.entries)
        and all(any(matches(found.get(name), value) for value in as_list(values)) for name, values in where.items())
    ]


def _facts(store: StudyStore, key: str) -> dict[str, Any]:
    folder = store.trial(key)
    return folder.settings() | {"status": store.result(key).status.value, "code": folder.provenance().get("code", "")}


def drop_trials(store: StudyStore, keys: Sequence[str]) -> None:
    """A seed of a setting that stays is listed as unfinished, or that setting would compete on its other seeds."""
    dropped = set(keys)
    staying = {entry.setting for key, entry in store.entries.items() if key not in dropped and entry.role != "search"}
    for key in keys:
        folder = store.trial(key).path
        (folder / "status.json").unlink(missing_ok=True)  # first, so that a part of a trial never passes for one
        remove_tree(folder)
        if (entry := store.entries.get(key)) and (entry.role == "search" or entry.setting not in staying):
            del store.entries[key]
            store.stored.has_unlisted = True
    store.save()


def free_checkpoints(store: StudyStore, kept: Container[str]) -> int:
    """Those of trials that have ended. Returns the bytes freed."""
    ended = [key for key in store.stored_keys() if key not in kept and store.result(key).status.is_result]
    files: list[Path] = [store.trial(key).checkpoint for key in ended]
    freed = 0
    for file in files:
        if file.exists():
            freed += file.stat().st_size
            file.unlink()
    return freed
