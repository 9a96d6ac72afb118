"""The report of a fit."""

import shlex
from pathlib import Path

import pandas as pd

from noisylab.data.user_data import UserDataset, have_several_labels
from noisylab.files import write_text
from noisylab.fitting.findings import Findings
from noisylab.fitting.result import Fit
from noisylab.fitting.review import review_of
from noisylab.metric_names import SUFFIXES
from noisylab.reports.formats import to_csv
from noisylab.reports.page import TEMPLATES
from noisylab.reports.study_results import StudyResults, ranked
from noisylab.reports.tables import objective_note, percent, seeds_note

SHOWN = 15  # rows of a long table; its file has all
MAX_SHOWN_CLASSES = 30  # of T; beyond that, the table of confusions says more
SHARES = ("held_out_accuracy", "accuracy", "agreement")


def write_page(fit: Fit, findings: Findings, study: StudyResults, mark: str) -> None:
    data, flagged = findings.user_data, fit.issues[fit.issues.is_issue]
    tables = {
        "tables/classes": fit.classes.sort_values("held_out_accuracy", kind="stable").round(4),
        "tables/confusions": flagged.value_counts(["given_label", "suggested_label"]).reset_index(name="examples"),
        "tables/copies": _disputed_copies(data),
        "tables/test_copies": data.test_copies.assign(id=data.ids.iloc[data.test_copies.row].to_numpy()),
        "tables/matrix": fit.matrix.reset_index(names="true class"),
        "tables/methods": _methods(study),
    }
    if fit.annotators is not None:
        wanted = fit.issues.nlargest(SHOWN, "next_vote_gain")[["row", "id", "votes", "next_vote_gain"]]
        tables |= {"annotators": fit.annotators, "tables/next_votes": wanted}
    for name, table in tables.items():
        write_text(fit.folder / f"{name}.csv", to_csv(table))
    path = Path(data.dataset.ref.name)
    mended = path.with_name(f"mended-{path.name}")
    page = TEMPLATES.get_template("fit.html").render(
        title=f"Labels of {path.name}",
        fit=fit,
        data=data,
        flagged=len(flagged),
        review=review_of(findings, flagged, fit.folder, mark),
        command=shlex.join(["noisylab", "apply", _shown(fit.folder), "DECISIONS.csv", "--out", _shown(mended)]),
        tables={name: _readable(table.head(SHOWN)) for name, table in tables.items() if name != "tables/matrix"},
        lengths={name: len(table) for name, table in tables.items()},
        shows_matrix=len(fit.matrix) <= MAX_SHOWN_CLASSES,
        opinions=list(findings.held_out.learners),
        objective_note=objective_note(study),
    )
    write_text(fit.folder / "report.html", page)


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _disputed_copies(data: UserDataset) -> pd.DataFrame:
    names = pd.array([*data.given.names, ""], "string[pyarrow]")
    table = pd.DataFrame({"copies": data.copies, "row": range(len(data.copies)), "id": data.ids.array})
    table = table.assign(given_label=names[data.labels])[have_several_labels(data.copies, data.labels)]
    return table.assign(copies=pd.factorize(table.copies)[0] + 1).sort_values("copies", kind="stable")


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(**{name: table[name].map("{:.1%}".format) for name in SHARES if name in table})
    return table.round(3).astype(object).rename(columns=lambda name: name.replace("_", " ").replace("held ", "held-"))


def _methods(study: StudyResults) -> pd.DataFrame:
    suffix = SUFFIXES[study.space.objective]
    rows = [
        {"setting": group.name, "validation accuracy": percent(*group.spread(f"val_acc{suffix}"))}
        | ({"test accuracy": percent(*group.spread(f"test_acc{suffix}"))} if study.tested else {})
        | {"objective": percent(group.mean("objective")), "seeds": seeds_note(group)}
        for group in dict.fromkeys([*ranked(study.groups), *study.groups])
    ]
    return pd.DataFrame(rows)
