"""The time that a fit may take. Each step gets a share of what is left, so a slow one shortens those after it."""

import math
import time

from noisylab.errors import InputError

USUAL_SECONDS = 120  # a search with no budget is as wide as one with this


class Budget:
    """Its clock starts when it is made. With no seconds, no step is ever cut short."""

    def __init__(self, seconds: float | None = None) -> None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"The time budget must be a positive number of seconds, not {seconds}.")
        self.seconds = seconds or USUAL_SECONDS
        self.deadline = time.monotonic() + (seconds or math.inf)
        self.shortened: set[str] = set()  # what the user should be told of

    def share(self, part: float) -> float:
        """In seconds."""
        return part * max(0, self.deadline - time.monotonic())

    def leave_out(self, start: float) -> None:
        """The time since then does not count."""
        self.deadline += time.monotonic() - start
