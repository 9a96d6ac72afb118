"""The table of a paper: methods by conditions, from one study or several."""

import itertools
import math
from collections.abc import Sequence

import pandas as pd

from noisylab.reports.comparisons import Difference
from noisylab.reports.formats import Bold, to_csv, to_markdown
from noisylab.reports.latex import to_latex
from noisylab.reports.merging import Column, check_comparable, columns_of
from noisylab.reports.names import method_title, title, value_title
from noisylab.reports.study_results import SeedGroup, StudyResults, ranked
from noisylab.reports.tables import percent
from noisylab.spaces.space import as_list

BLOCK = 4  # conditions side by side on a printed page
TIE = "†"
PUBLISHED = ", published"
ALWAYS_SHOWN = ("data.name", "noise.kind", "noise.rate", "noise.labels")
APART = ("transition.name", "model.name")  # choices that make another row, unless a search has made them


class PaperTable:
    def __init__(self, studies: Sequence[StudyResults]) -> None:
        self.studies, self.metric, self.columns = studies, studies[0].headline, columns_of(studies)
        check_comparable(studies, self.columns)
        self.searched = {key for study in studies if study.is_search for key in _categorical_keys(study)}
        self.picked = False  # whether any cell was chosen among several settings
        self.whole = self._assemble()

    def _assemble(self) -> pd.DataFrame:
        cells: dict[str, dict[str, str]] = {}
        for place, column in enumerate(self.columns, 1):
            header = self._header(column)
            cells[f"{header} ({place})" if header in cells else header] = self._cells(self._rows(column))
        rows = list(dict.fromkeys(row for column in cells.values() for row in column))
        rows = sorted(rows, key=lambda row: rows.index(row.removesuffix(PUBLISHED)))  # each below our own figure
        body = [[row, *(column.get(row, "") for column in cells.values())] for row in rows]
        return pd.DataFrame(body, columns=["method", *cells], dtype=object)

    @property
    def blocks(self) -> list[pd.DataFrame]:
        """Parts that fit a page. Each has one data set, and only the methods that ran on it."""
        blocks = []
        places = enumerate(self.columns, 1)
        for _, run in itertools.groupby(places, lambda item: item[1].block):
            members = [place for place, _ in run]
            size = math.ceil(len(members) / math.ceil(len(members) / BLOCK))  # as even as the fewest blocks allow
            for start in range(0, len(members), size):
                block = self.whole.iloc[:, [0, *members[start : start + size]]]
                blocks.append(block[(block.iloc[:, 1:] != "").any(axis=1)])
        return blocks

    @property
    def caption(self) -> str:
        groups = [group for column in self.columns for group in column.groups]
        seeds = sorted({len(group.trials) for group in groups})
        measure = self.studies[0].measure
        parts = [f"{measure[0].upper()}{measure[1:]} (%)"]
        if seeds == [1]:
            parts[0] += ", from one seed. Bold is the highest."
        else:
            parts[0] += (
                f": mean ± standard deviation over {' to '.join(map(str, dict.fromkeys([seeds[0], seeds[-1]])))} seeds."
            )
            parts.append(f"Bold is the highest; {TIE} marks what a paired t-test at 5% cannot tell from it.")
        if self.picked:
            parts.append("Each method has the setting that noisy validation labels picked for it in that column.")
        if any(not group.is_whole for group in groups) and self.whole.map(lambda cell: "seeds)" in cell).any(axis=None):
            parts.append("Seeds that failed or are unfinished are left out, and such a cell competes with none.")
        if sources := sorted({group.first.published["source"] for group in groups if group.first.published}):
            parts.append(f"Published figures: {'; '.join(sources)}.")
        return " ".join(parts)

    def files(self) -> dict[str, str]:
        markdown = f"{to_markdown(self.whole)}\n{self.caption}\n"
        return {"table.csv": to_csv(self.whole), "table.md": markdown, "table.tex": to_latex(self.blocks, self.caption)}

    def _header(self, column: Column) -> str:
        """The data and the noise, and whatever else tells the columns of one paper's table apart."""
        table = column.keys.get("table")
        others = [other.keys for other in self.columns if other.keys.get("table") == table]
        varied = {key for key, value in column.keys.items() if any(keys.get(key, value) != value for keys in others)}
        shown = {key: value for key, value in column.keys.items() if key in ALWAYS_SHOWN or key in varied}
        return f"{table}: {title(shown)}" if table else title(shown)

    def _rows(self, column: Column) -> dict[str, SeedGroup]:
        """Each method's best setting. Without a validation split nothing may choose, so each setting has a row."""
        methods: dict[str, list[SeedGroup]] = {}
        for group in column.groups:
            methods.setdefault(self._row_name(group, column), []).append(group)
        rows = {}
        for name, groups in methods.items():
            groups = list({group.first.key: group for group in groups}.values())  # two studies may have run the same
            if any(group.tuned for group in column.groups) and not any(group.tuned is not False for group in groups):
                name += " (untuned)"
            if len(groups) == 1 or all(group.first.config["data.val_fraction"] for group in groups):
                self.picked |= len(groups) > 1
                rows[name] = (ranked(groups) or [max(groups, key=lambda group: len(group.completed))])[0]
                continue
            configs = [group.first.config for group in groups]
            keys = [k for k in configs[0] if k != "seed" and any(c.get(k) != configs[0][k] for c in configs)]
            keys = [key for key in keys if any(key in group.choice for group in groups)] or keys
            rows |= {f"{name}, {title({k: g.first.config.get(k) for k in keys})}": g for g in groups}
        return rows

    def _row_name(self, group: SeedGroup, column: Column) -> str:
        config = group.first.config
        notes = []
        for key in APART:
            if key not in config or key in self.searched:
                continue
            # An estimator differs from row to row, but a model may differ just from column to column.
            others = column.groups if key == "model.name" else [g for c in self.columns for g in c.groups]
            if len({other.first.config[key] for other in others if key in other.first.config}) > 1:
                notes.append(value_title(key, config[key]))
        return method_title(config) + (f" ({', '.join(notes)})" if notes else "")

    def _cells(self, rows: dict[str, SeedGroup]) -> dict[str, str]:
        best, cells = next(iter(ranked(rows.values(), self.metric)), None), {}
        for name, group in rows.items():
            cell = percent(*group.spread(self.metric))
            if not group.is_whole or best is None:
                cell += f" ({len(group.completed)} of {len(group.trials)} seeds)"
            elif group.mean(self.metric) == best.mean(self.metric):
                cell = Bold(cell)
            elif len((gap := Difference.between(group, best, self.metric)).gaps) > 1 and not gap.is_clear:
                cell += TIE
            cells[name] = cell
            if paper := group.first.published:
                cells[name + PUBLISHED] = percent(paper["mean"], paper["std"])
        return cells


def _categorical_keys(search: StudyResults) -> set[str]:
    return {key for axes in search.space.choices for key, axis in axes.items() if len(as_list(axis)) > 1}
