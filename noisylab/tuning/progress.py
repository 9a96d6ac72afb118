"""The live view of a running study."""

import os
import sys
from collections import Counter
from typing import Any, Self, TextIO, cast

from rich import progress
from rich.console import Console

from noisylab.training.results import Result, Row
from noisylab.tuning.record import Entry

SHOWN = 8  # running trials with a bar of their own


class _Output:
    """Standard output, which a closed SSH connection must not turn into the end of the study."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stdout, name)

    def write(self, text: str) -> None:
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except OSError:
            nowhere = os.open(os.devnull, os.O_WRONLY)
            for stream in (sys.stdout, sys.stderr):
                os.dup2(nowhere, stream.fileno())


def terminal() -> Console:
    """Names are the user's text, so nothing is read as markup; a pipe gets unbroken lines."""
    console = Console(file=cast(TextIO, _Output()), markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 1000
    return console


class Progress:
    def __init__(self, total: int | None, done: int) -> None:
        self.console, self.total, self.done = terminal(), total, done
        self.counts: Counter[str] = Counter()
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
        self.overall = self.view.add_task("trials", total=total, completed=done, note="")

    def __enter__(self) -> Self:
        self.view.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.console.is_terminal:
            self.view.stop()

    def advance(self, entry: Entry, row: Row) -> None:
        if entry.key not in self.bars and len(self.bars) < SHOWN:
            epochs = entry.config["train.warmup"] + entry.config["train.epochs"]
            self.bars[entry.key] = self.view.add_task(f"  {entry.name[:60]}", total=epochs, note="")
        if entry.key in self.bars:
            self.view.update(self.bars[entry.key], completed=row["epoch"], note=f"val {row['val_acc']:.1%}")

    def end(self, entry: Entry, result: Result) -> None:
        if entry.key in self.bars:
            self.view.remove_task(self.bars.pop(entry.key))
        self.done += 1
        self.counts[result.status] += 1
        note = ", ".join(f"{count} {status}" for status, count in self.counts.items())
        self.view.update(self.overall, completed=self.done, note=note)
        if not self.console.is_terminal:  # a log gets a line per trial instead
            place = f"{self.done}/{self.total or '?'}"
            self.console.print(
                f"[{place}] {entry.name}: {result.status}{f' ({result.reason})' if result.reason else ''}"
            )
