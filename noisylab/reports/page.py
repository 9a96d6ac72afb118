"""Writing a study's tables, figures and self-contained report into its folder."""

import base64
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2
import pandas as pd

from noisylab.backends.tracking import Standing
from noisylab.files import write_bytes
from noisylab.reports import figures, names, tables
from noisylab.reports.answers import answers
from noisylab.reports.canvas import figure_style
from noisylab.reports.formats import Bold, to_csv, to_markdown
from noisylab.reports.latex import to_latex
from noisylab.reports.paper_table import PaperTable
from noisylab.reports.study_results import StudyResults
from noisylab.storage.study_store import StudyStore

TABLES = {"results": tables.results_table, "paired": tables.paired_table, "stopped": tables.stops_table}
FORMATS = {"csv": to_csv, "md": to_markdown, "tex": lambda table: to_latex([table])}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("noisylab.reports"), autoescape=True, undefined=jinja2.StrictUndefined
)
TEMPLATES.tests["bold"] = lambda cell: isinstance(cell, Bold)


@dataclass(frozen=True)
class Report:
    study: StudyResults
    trials: pd.DataFrame
    summary: pd.DataFrame
    files: dict[str, bytes]  # by their paths within the study's folder

    @property
    def standings(self) -> dict[str, Standing]:
        """For each trial that is part of a setting, by its key."""
        study = self.study
        return {
            entry.key: Standing(
                group.name, group in study.picks, tables.means_of(group, study) if group.is_whole else {}
            )
            for group in study.groups
            for entry, _ in group.trials
        }


def write_report(store: StudyStore) -> Report:
    report = make_report(store)
    for name in _files_of_last_report(store.path) - report.files.keys():
        (store.path / name).unlink(missing_ok=True)
    for name, content in report.files.items():
        write_bytes(store.path / name, content)
    return report


def _files_of_last_report(folder: Path) -> set[str]:
    """A figure is ours if the last page shows that very picture. Any other is the user's."""
    page = (folder / "report.html").read_bytes() if (folder / "report.html").exists() else b""
    shown = [path.stem for path in folder.glob("figures/*.png") if base64.b64encode(path.read_bytes()) in page]
    names = {f"figures/{stem}.{suffix}" for stem in shown for suffix in ("png", "pdf")}
    return names | {f"tables/{name}.{suffix}" for name in (*TABLES, "table") for suffix in FORMATS} | {"optuna.db"}


def make_report(store: StudyStore) -> Report:
    study = StudyResults(store)
    trials, summary = tables.trials_table(study), tables.summary_table(study)
    readable = {name: table(study) for name, table in TABLES.items()}
    paper = PaperTable([study]) if study.groups else None
    texts = {"trials.csv": to_csv(trials), "summary.csv": to_csv(summary)}
    texts |= {f"tables/{name}": text for name, text in (paper.files() if paper else {}).items()}
    for name, table in readable.items():
        texts |= {f"tables/{name}.{suffix}": convert(table) for suffix, convert in FORMATS.items() if not table.empty}
    files, images = _figures(study)
    configs = [entry.config for entry, _ in study.trials]
    texts["report.html"] = TEMPLATES.get_template("study.html").render(
        title=study.space.experiment or study.space.title,
        study=study,
        answers=answers(study),
        objective_note=tables.objective_note(study),
        statuses=Counter(result.status.value for _, result in study.trials),
        planned=sum(entry.length for entry, _ in study.trials),
        common={k: v for k, v in next(iter(configs), {}).items() if all(c.get(k, ...) == v for c in configs)},
        mlflow=store.stored.mlflow,
        formats=list(FORMATS),
        images=images,
        paper=paper,
        **readable,
    )
    return Report(study, trials, summary, files | {name: text.encode() for name, text in texts.items()})


def _figures(study: StudyResults) -> tuple[dict[str, bytes], list[dict[str, str]]]:
    """The files, and what the page shows of them."""
    files, images = dict[str, bytes](), list[dict[str, str]]()
    with figure_style("".join(entry.name for entry, _ in study.trials)):
        drawings = list(figures.draw(study))
        if study.is_search:
            from noisylab.scheduling import history

            with history.quiet_optuna():
                if searches := history.rebuild(study.store, study.results, names.title):
                    files["optuna.db"] = history.as_database(searches)
                    drawings += figures.draw_search(searches)
        for drawing in drawings:
            name = next(
                name
                for name in (drawing.name, f"{drawing.name}_{len(images) + 1}")
                if f"figures/{name}.png" not in files
            )
            png, pdf = _rendered(drawing)
            files |= {f"figures/{name}.png": png, f"figures/{name}.pdf": pdf}
            images.append({"name": name, "caption": drawing.caption, "png": base64.b64encode(png).decode()})
    return files, images


def _rendered(drawing: figures.Drawing) -> tuple[bytes, bytes]:
    """As PNG and as PDF."""
    drawing.figure.savefig(png := io.BytesIO(), format="png")
    drawing.figure.set_layout_engine("none")  # laying out takes most of the time, and is done
    drawing.figure.savefig(pdf := io.BytesIO(), format="pdf")
    return png.getvalue(), pdf.getvalue()
