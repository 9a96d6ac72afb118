"""Writing a study's tables, figures and self-contained report into its folder."""

import base64
import io
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib as mpl
import pandas as pd

from noisylab.files import write_bytes
from noisylab.reports import figures, tables
from noisylab.reports.canvas import STYLE
from noisylab.reports.formats import FORMATS, to_csv
from noisylab.reports.study_results import StudyResults
from noisylab.storage.study_store import StudyStore

TABLES = {"results": tables.results_table, "paired": tables.paired_table, "stopped": tables.stops_table}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("noisylab.reports"), autoescape=True, undefined=jinja2.StrictUndefined
)


@dataclass(frozen=True)
class Report:
    trials: pd.DataFrame
    summary: pd.DataFrame
    results: pd.DataFrame  # the summary, for readers
    files: dict[str, bytes]  # by their paths within the study's folder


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
    return names | {f"tables/{name}.{suffix}" for name in TABLES for suffix in FORMATS} | {"optuna.db"}


def make_report(store: StudyStore) -> Report:
    study = StudyResults(store)
    trials, summary = tables.trials_table(study), tables.summary_table(study)
    readable = {name: table(study) for name, table in TABLES.items()}
    texts = {"trials.csv": to_csv(trials), "summary.csv": to_csv(summary)}
    for name, table in readable.items():
        texts |= {f"tables/{name}.{suffix}": convert(table) for suffix, convert in FORMATS.items() if not table.empty}
    files, images = {}, []
    with mpl.rc_context(STYLE):
        drawings = list(figures.draw(study))
        if study.is_search:
            from noisylab.scheduling import history

            with history.quiet_optuna():
                if histories := history.rebuild(store, study.results):
                    files["optuna.db"] = history.as_database(histories)
                    drawings += figures.draw_search(histories)
        for drawing in drawings:
            png, pdf = _rendered(drawing)
            files |= {f"figures/{drawing.name}.png": png, f"figures/{drawing.name}.pdf": pdf}
            images.append((drawing.caption, base64.b64encode(png).decode()))
    texts["report.html"] = _page(study, readable, images)
    return Report(trials, summary, readable["results"], files | {name: text.encode() for name, text in texts.items()})


def _page(study: StudyResults, readable: dict[str, pd.DataFrame], images: list[tuple[str, str]]) -> str:
    configs = [entry.config for entry, _ in study.trials]
    return TEMPLATES.get_template("study.html").render(
        title=study.space.title,
        space=study.space,
        is_search=study.is_search,
        measure=study.measure,
        tested=study.tested,
        statuses=Counter(result.status.value for _, result in study.trials),
        validated=all(config["data.val_fraction"] for config in configs),
        planned=sum(config["train.epochs"] for config in configs),
        common={k: v for k, v in next(iter(configs), {}).items() if all(c.get(k, ...) == v for c in configs)},
        images=images,
        commands=[(e.name, r.status.value, tables.rerun_command(e, study.space)) for e, r in study.trials],
        **readable,
    )


def _rendered(drawing: figures.Drawing) -> tuple[bytes, bytes]:
    """As PNG and as PDF."""
    drawing.figure.savefig(png := io.BytesIO(), format="png")
    drawing.figure.set_layout_engine("none")  # laying out takes most of the time, and is done
    drawing.figure.savefig(pdf := io.BytesIO(), format="pdf")
    return png.getvalue(), pdf.getvalue()
