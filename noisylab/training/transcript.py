"""What a trial's code prints, kept in its folder."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast


@contextmanager
def transcribed(path: Path) -> Iterator[None]:
    """Append this thread's output to the file, which exists only once there is some. It is still printed, too."""
    with ExitStack() as stack:
        thread, files = threading.get_ident(), list[TextIO]()

        class Tee:
            def __init__(self, stream: TextIO) -> None:
                self.stream = stream

            def __getattr__(self, name: str) -> Any:
                return getattr(self.stream, name)

            def write(self, text: str) -> int:
                if text and threading.get_ident() == thread and not (files and files[0].closed):
                    if not files:
                        files.append(stack.enter_context(path.open("a", encoding="utf-8", errors="backslashreplace")))
                    files[0].write(text)
                    files[0].flush()  # the process may crash next
                return self.stream.write(text)

        with redirect_stdout(cast(TextIO, Tee(sys.stdout))), redirect_stderr(cast(TextIO, Tee(sys.stderr))):
            yield
