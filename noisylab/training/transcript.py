"""What a trial's code prints, kept in its folder."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast

_thread = threading.local()  # `file` opens the transcript of the trial that this thread runs


class _Tee:
    """A logging handler may hold on to it for long, so it asks each time where the copy goes."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        if text and (file := getattr(_thread, "file", None)):
            print(text, end="", file=file(), flush=True)  # the process may crash next
        return self.stream.write(text)


@contextmanager
def transcribed(path: Path) -> Iterator[None]:
    """Append this thread's output to the file, which exists only once there is some. It is still printed, too."""
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(cast(TextIO, _Tee(sys.stdout))))
        stack.enter_context(redirect_stderr(cast(TextIO, _Tee(sys.stderr))))
        _thread.file = functools.cache(lambda: stack.enter_context(path.open("a", encoding="utf-8", errors="replace")))
        try:
            yield
        finally:
            _thread.file = None
