"""What is to change in the data, whichever kind of file holds it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

NEW_COLUMN = "label"  # for data whose labels came from annotators' votes


@dataclass(frozen=True)
class Edits:
    """Examples are named by their rows as the file counts them."""

    labels: dict[int, str]
    dropped: frozenset[int]
    exemplars: dict[str, int]  # for each class, a row that has it

    def cells[Cell](
        self, cell_at: Callable[[int], Cell], from_text: Callable[[str], Cell]
    ) -> Iterator[tuple[int, Cell]]:
        """Each new label in the file's own spelling and type, which an exemplar shows."""
        names = set(self.labels.values())
        written = {name: cell_at(self.exemplars[name]) if name in self.exemplars else from_text(name) for name in names}
        return ((row, written[name]) for row, name in self.labels.items())
