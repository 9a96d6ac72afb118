"""The live view of a running study."""

from collections import Counter
from typing import Self

from rich import progress

from noisylab.console import terminal
from noisylab.scheduling.schedule import Schedule
from noisylab.storage.results import Row

SHOWN = 8  # running trials with a bar of their own


class Progress:
    def __init__(self, schedule: Schedule) -> None:
        self.console, self.schedule = terminal(), schedule
        self.counts: Counter[str] = Counter()
        self.said = {""}
        self.bars: dict[str, progress.TaskID] = {}
        self.view = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(24),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[note]}", markup=False),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
        self.overall = self.view.add_task("trials", total=schedule.total, completed=len(schedule.results), note="")

    def __enter__(self) -> Self:
        self.view.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.console.is_terminal:
            self.view.stop()

    def advance(self, key: str, row: Row) -> None:
        if key not in self.bars and len(self.bars) < SHOWN:
            entry = self.schedule.store.entries[key]
            self.bars[key] = self.view.add_task(f"  {entry.name[:60]}", total=entry.length, note="")
        if key in self.bars:
            self.view.update(self.bars[key], completed=row["epoch"], note=f"val {row['val_acc']:.1%}")

    def say_once(self, notice: str) -> None:
        if notice not in self.said:
            self.said.add(notice)
            self.console.print(notice)

    def end(self, key: str) -> None:
        if key in self.bars:
            self.view.remove_task(self.bars.pop(key))
        result, done, total = self.schedule.results[key], len(self.schedule.results), self.schedule.total
        self.counts[result.status] += 1
        note = ", ".join(f"{count} {status}" for status, count in self.counts.items())
        self.view.update(self.overall, completed=done, total=total, note=note)
        if not self.console.is_terminal:  # a log gets a line per trial instead
            reason = f" ({result.reason})" if result.reason else ""
            self.console.print(
                f"[{done}/{total or '?'}] {self.schedule.store.entries[key].name}: {result.status}{reason}"
            )
