"""Printing to the user's terminal."""

import os
import sys
from typing import Any, TextIO, cast

from rich.console import Console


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
