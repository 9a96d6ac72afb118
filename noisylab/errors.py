"""Errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and is complete by itself."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices closest to `word`, or all of them if none is close."""
    choices = sorted(set(choices))
    if close := difflib.get_close_matches(word, choices, n=3, cutoff=0.75):
        return f"Did you mean {' or '.join(close)}?"
    return f"Valid choices: {', '.join(choices)}." if choices else "There are none to choose from."
