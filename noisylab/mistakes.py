"""Naming the line of the user's code at which something went wrong."""

import inspect
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noisylab.errors import InputError
from noisylab.user_code import is_built_in, is_local

OURS = Path(__file__).parent


class Mistake(InputError):
    """The user's code breaks a rule of its interface. The message says where."""


def mistake_in(code: Any, what: str) -> Mistake:
    """For a function that has returned the wrong thing."""
    if is_built_in(code) or not hasattr(code, "__code__"):
        return Mistake(what)
    return Mistake(f"{code.__code__.co_filename}, line {code.__code__.co_firstlineno}: {what}")


def mistake_here(what: str) -> Mistake:
    """For a call that the user's code is making."""
    return Mistake(_located(traceback.extract_stack(), what))


def describe(error: BaseException, kinds: Sequence[type] = ()) -> str:
    """One line that leads to the cause. `kinds` are the user's classes at work, for an error outside their code."""
    if isinstance(error, Mistake):
        return str(error)
    what = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    if (located := _located(traceback.extract_tb(error.__traceback__), what)) != what:
        return located
    suspects = [f"{kind.__name__} in {file}" for kind in kinds if (file := _file_of(kind))]
    return f"{what} (with {', '.join(suspects)})" if suspects else what


def _located(frames: Sequence[traceback.FrameSummary], what: str) -> str:
    users = [frame for frame in frames if is_local(frame.filename) and not Path(frame.filename).is_relative_to(OURS)]
    return f"{users[-1].filename}, line {users[-1].lineno}: {what}" if users else what


def _file_of(kind: type) -> str | None:
    functions = [] if is_built_in(kind) else list(filter(inspect.isfunction, vars(kind).values()))
    return next((f.__code__.co_filename for f in functions if is_local(f.__code__.co_filename)), None)
