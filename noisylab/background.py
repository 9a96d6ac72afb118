"""Work that recurs beside a study."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def repeating(work: Callable[[], object], seconds: float) -> Iterator[None]:
    """In a thread of its own: at once, and then at this interval until the block ends."""
    stop = threading.Event()

    def repeat() -> None:
        while True:
            with suppress(OSError):  # the next time may succeed
                work()
            if stop.wait(seconds):
                return

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
