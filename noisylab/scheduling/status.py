"""How a study stands, read from its folder while it runs or afterwards."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Literal

from noisylab.storage.heartbeat import Heartbeat, last_heartbeat
from noisylab.storage.results import Result, Status
from noisylab.storage.study_store import Entry, StudyStore
from noisylab.units import duration

SAME_SPEED = ("data.name", "model.name", "method.name")


@dataclass(frozen=True)
class StudyStatus:
    folder: Path
    state: Literal["running", "dead", "stopped", "finished"]
    driver: Heartbeat | None
    counts: dict[str, int]  # by status; while it runs, `unfinished` is split into `running` and `waiting`
    running: dict[str, tuple[int, int]]  # by name: the epochs done, and all
    seconds_left: float | None  # at most, since pruning saves some; None before any epoch has ended

    def __str__(self) -> str:
        lines = [f"Study   {self.folder}", f"State   {self._state()}"]
        to_come = self.driver.to_come if self.driver and self.state == "running" else 0
        more = {0: "", None: "; the search proposes more"}.get(to_come, f"; up to {to_come} more to be proposed")
        lines.append("Trials  " + ", ".join(f"{count} {status}" for status, count in self.counts.items()) + more)
        lines += [f"        epoch {done} of {length}  {name}" for name, (done, length) in self.running.items()]
        if self.state == "running" and self.seconds_left is not None:
            lines.append(f"Left    about {duration(self.seconds_left)} at the speed so far, if nothing is pruned")
        return "\n".join(lines)

    def _state(self) -> str:
        again = "Run the same command again to go on."
        if self.driver is None:
            return "finished" if self.state == "finished" else f"stopped, with work left. {again}"
        who = f"process {self.driver.pid} on {self.driver.host}"
        if self.state == "running":
            return f"running, as {who}"
        return f"dead: {who} was last seen {duration(time.time() - self.driver.at)} ago. {again}"


def status_of(store: StudyStore) -> StudyStatus:
    driver = last_heartbeat(store.path)
    trials = [(entry, store.result(key)) for key, entry in store.entries.items()]
    if driver and driver.is_alive:
        left = [(entry, result) for entry, result in trials if result.status == Status.UNFINISHED]
        running = {
            entry.name: (len(result.rows), entry.length) for entry, result in left if entry.key in driver.running
        }
        counts = Counter(result.status.value for _, result in trials if result.status != Status.UNFINISHED)
        counts += Counter(running=len(running), waiting=len(left) - len(running))
        return StudyStatus(store.path, "running", driver, dict(counts), running, _seconds_left(trials, driver))
    counts = Counter(result.status.value for _, result in trials)
    is_done = not store.stored.has_unlisted and all(result.status.is_result for _, result in trials)
    state: Literal["dead", "stopped", "finished"] = "dead" if driver else "finished" if is_done else "stopped"
    return StudyStatus(store.path, state, driver, dict(counts), {}, None)


def _seconds_left(trials: list[tuple[Entry, Result]], driver: Heartbeat) -> float | None:
    def kind(entry: Entry) -> tuple:
        return tuple(entry.config[key] for key in SAME_SPEED)

    epochs: dict[tuple, list[float]] = defaultdict(list)
    for entry, result in trials:
        epochs[kind(entry)] += [row["seconds"] for row in result.rows]
    if not (speeds := {name: fmean(seconds) for name, seconds in epochs.items() if seconds}):
        return None
    typical = fmean(speeds.values())
    left = [
        (entry.length - len(result.rows)) * speeds.get(kind(entry), typical)
        for entry, result in trials
        if result.status == Status.UNFINISHED
    ]
    unnamed = (driver.to_come or 0) * typical * fmean(entry.length for entry, _ in trials)
    return driver.search_seconds + max((sum(left) + unnamed) / driver.slots, *left, 0)
