"""Putting the conditions of several studies side by side, and refusing what is not comparable."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from noisylab.errors import InputError
from noisylab.options import INCIDENTAL
from noisylab.reports.names import title
from noisylab.reports.study_results import SeedGroup, StudyResults
from noisylab.spaces.space import TABLE, Settings

# What two studies must share in a column. Optimizers, rates and warm-ups belong to a method, and may differ.
PROTOCOL = ("data.", "model.", "train.epochs", "validation.")


@dataclass
class Column:
    keys: Settings  # that make the condition
    by_study: dict[StudyResults, list[SeedGroup]] = field(default_factory=dict)

    @property
    def block(self) -> tuple:
        """Columns of one paper's table and one data set stand together."""
        return self.keys.get(TABLE), self.keys.get("data.name")

    @property
    def groups(self) -> list[SeedGroup]:
        return [group for groups in self.by_study.values() for group in groups]


def columns_of(studies: Sequence[StudyResults]) -> list[Column]:
    """One study may state as a condition what another has in its base."""
    stated = {key for study in studies for group in study.groups for key in group.condition}
    columns: dict[str, list[Column]] = {}
    for study in studies:
        for group in study.groups:
            config = group.first.config
            keys = {k: v for k, v in config.items() if k == "data.name" or k.startswith("noise.") or k in stated}
            keys = {k: v for k, v in keys.items() if k not in group.choice} | group.condition
            alike = columns.setdefault(repr(sorted(item for item in keys.items() if item[0] != TABLE)), [])
            # A paper's table and an untagged study meet in one column, but two tables stay apart.
            column = next((c for c in alike if TABLE not in keys or c.keys.get(TABLE) in (None, keys[TABLE])), None)
            if column is None:
                alike.append(column := Column(keys))
            column.by_study.setdefault(study, []).append(group)
    found = [column for alike in columns.values() for column in alike]
    blocks = [column.block for column in found]
    return sorted(found, key=lambda column: blocks.index(column.block))


def check_comparable(studies: Sequence[StudyResults], columns: Sequence[Column]) -> None:
    for first, second in itertools.pairwise(studies):
        if first.measure != second.measure:
            raise _refusal(first, second, f"one reports {first.measure}, and the other {second.measure}")
    for column in columns:
        for (first, ours), (second, theirs) in itertools.combinations(column.by_study.items(), 2):
            if cause := _difference(ours, theirs):
                raise _refusal(first, second, f"under {title(column.keys)}, {cause}")


def _difference(ours: list[SeedGroup], theirs: list[SeedGroup]) -> str | None:
    shared = [key for key in ours[0].first.config if key.startswith(PROTOCOL) and key not in INCIDENTAL]
    for key in shared:
        first, second = ({repr(group.first.config.get(key)) for group in groups} for groups in (ours, theirs))
        if not first & second:
            return f"{key} is {' or '.join(sorted(first))} in one, and {' or '.join(sorted(second))} in the other"
    digests = [{group.first.data for group in groups} for groups in (ours, theirs)]
    if all(map(all, digests)) and not digests[0] & digests[1]:
        return "the data's content has changed between them"
    seeds = [sorted({entry.seed for group in groups for entry, _ in group.trials}) for groups in (ours, theirs)]
    if len(set(seeds[0]) & set(seeds[1])) < min(2, *map(len, seeds)):
        return f"the seeds are {seeds[0]} and {seeds[1]}, so the trials cannot be paired"
    keys = {_protocol(group): group.first.key for group in ours}
    for group in theirs:
        if keys.get(_protocol(group), group.first.key) != group.first.key:
            return f"{group.name} ran with other code or data in each"
    return None


def _protocol(group: SeedGroup) -> str:
    return repr({key: value for key, value in group.first.config.items() if key not in INCIDENTAL})


def _refusal(first: StudyResults, second: StudyResults, cause: str) -> InputError:
    return InputError(f"{first.store.path} and {second.store.path} cannot share a table: {cause}.")
