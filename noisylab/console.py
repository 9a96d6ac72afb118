"""Printing to the user's terminal."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TextIO, cast

from rich.console import Console
from rich.progress import track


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


def steps[Item](items: Sequence[Item], what: str) -> Iterable[Item]:
    """With a progress bar, if there is a terminal to show it."""
    console = terminal()
    return track(items, what, console=console, transient=True) if console.is_terminal else items


def working(what: str) -> AbstractContextManager:
    """A spinner for work that has no steps, if there is a terminal to show it."""
    console = terminal()
    return console.status(what) if console.is_terminal else nullcontext()


def terminal() -> Console:
    """Names are the user's text, so nothing is read as markup; a pipe gets unbroken lines."""
    console = Console(file=cast(TextIO, _Output()), markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 1000
    return console
