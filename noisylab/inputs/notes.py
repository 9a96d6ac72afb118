"""What a reader passed over or merged. Nothing is left out without a note."""

import logging
from collections.abc import Iterable
from pathlib import Path

logger = logging.getLogger(__name__)


class Notes(list[str]):
    def __init__(self, quiet: bool = False) -> None:
        super().__init__()
        self.quiet = quiet

    def add(self, path: Path, text: str) -> None:
        self.append(f"{path.name}: {text}")
        if not self.quiet:
            logger.warning("Note: %s", self[-1])


def some(names: Iterable[object], shown: int = 5) -> str:
    listed = [repr(str(name)) for name in names]
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + more
